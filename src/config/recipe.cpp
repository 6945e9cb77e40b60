#include "config/recipe.h"

#include <algorithm>

#include "base/fail.h"
#include "config/paths.h"
#include "config/table_recipe.h"
#include "config/toml.h"

namespace covey::config {
namespace {

constexpr const char* kOrigin = "the recipe";

/// The config's keys, and then its assignments, as changes to another config.
Table changes_in(const ConfigText& config) {
  Table changes;
  for (const auto& [section, table] : *config.root.as<Table>()) {
    if (table.as<Table>() == nullptr) {
      changes.push_back({section, table});
      continue;
    }
    for (const auto& [name, value] : *table.as<Table>()) {
      const std::string key = fmt::format("{}.{}", section, name);
      if ((key != "sweep.grid" && key != "sweep.random") || value.as<Table>() == nullptr) {
        changes.push_back({key, value});
        continue;
      }
      for (const auto& [swept, values] : *value.as<Table>())
        changes.push_back({fmt::format("{}.{}", key, swept), values});
    }
  }
  for (const std::string& assignment : config.assignments)
    changes.push_back(parse_assignment(assignment));
  return changes;
}

Item changed(Item root, const Table& changes) {
  Space space(root);
  for (const Entry& change : changes) space.apply(change, root);
  space.restore(root);
  return root;
}

/// Those that a change implies, since a key of the recipe's makes sense only beside another.
Table consequences_of(const Table& changes) {
  const auto has = [&](std::string_view key) {
    return std::ranges::count(changes, key, &Entry::key) > 0;
  };
  Table implied;
  if (has("model.layers")) implied.push_back({"train.learning_rate_scale", {Table(), kOrigin}});
  // Other optimizers add it to the gradient, where so much would stop all learning.
  if (has("train.optimizer") || has("train.optimizer.type"))
    implied.push_back({"train.weight_decay", {0.0, kOrigin}});
  return implied;
}

/// The recipe for the data that the changes name, read as they say.
Item recipe_for(Table changes, const ConfigText& config, std::vector<std::string>& warnings) {
  const Table implied = consequences_of(changes);
  std::erase_if(changes, [](const Entry& change) {
    return !change.key.starts_with("data.") && !change.key.starts_with("train.loss");
  });
  Item asked = changed(parse_toml(fmt::format("[train]\n{}", kRecipeReading), kOrigin), changes);
  Item& table = *find(asked, "data");
  table.origin = config.root.origin;
  const std::string loss = read_training(*find(asked, "train")).loss;
  const DataConfig data = read_data(table, config.context, loss, false);
  if (data.options.target.empty())
    fail<ArgumentError>("{}: the recipe needs data.target, the column to predict", table.origin);
  const TableFacts facts = facts_of(data, loss);
  warnings = facts.warnings;
  return changed(parse_toml(table_recipe(facts), kOrigin), implied);
}

/// Limits and the device are those of each call.
Item without_limits(Item earlier) {
  erase(earlier, "device");
  if (Item* sweep = find(earlier, "sweep")) {
    for (const char* key : {"time_limit", "memory_limit", "memory_share"}) erase(*sweep, key);
  }
  return earlier;
}

/// So that the config can be used from any folder. Its data is listed first.
void settle_data(Item& root, const std::filesystem::path& folder) {
  Item& data = *find(root, "data");
  for (const char* key : {"train", "validation", "test"}) {
    Item* path = find(data, key);
    if (path != nullptr && path->as<std::string>() != nullptr && !path->as<std::string>()->empty())
      resolve_path(folder, *path);
  }
  std::ranges::stable_partition(*data.as<Table>(), [](const Entry& entry) {
    return entry.key == "train" || entry.key == "target";
  });
}

}  // namespace

ConfigText config_for_table(TableSource table, const std::vector<std::string>& target,
                            const TrainOptions& options) {
  ConfigText config{{Table(), kOrigin}, options.set, {.read_columns = options.read_columns}};
  Array names;
  for (const std::string& name : target) names.push_back({name, kOrigin});
  if (const auto* path = std::get_if<std::filesystem::path>(&table)) {
    set_key(config.root, "data.train", {path->string(), kOrigin});
  } else {
    config.context.columns = std::make_shared<const data::Frame>(std::get<1>(std::move(table)));
  }
  set_key(config.root, "data.target", names.size() == 1 ? names[0] : Item{names, kOrigin});
  set_key(config.root, "model.recipe", {std::string("table"), kOrigin});
  return config;
}

bool has_recipe(const ConfigText& config) {
  return std::ranges::count(changes_in(config), "model.recipe", &Entry::key) > 0;
}

std::vector<std::string> write_out_recipe(ConfigText& config,
                                          const std::filesystem::path& earlier) {
  Table changes = changes_in(config);
  std::erase_if(changes, [](const Entry& change) {
    const auto* name = change.item.as<std::string>();
    if (change.key == "model.recipe" && (name == nullptr || *name != "table")) {
      fail<ArgumentError>(R"({}: model.recipe is {}, but the only recipe is "table")",
                          change.item.origin, inline_text(change.item));
    }
    return change.key == "model.recipe";
  });
  std::vector<std::string> warnings;
  config.root = changed(
      earlier.empty() ? recipe_for(changes, config, warnings) : without_limits(read_toml(earlier)),
      changes);
  config.assignments.clear();
  settle_data(config.root, config.context.folder);
  return warnings;
}

}  // namespace covey::config
