#include "sweep/config/sweep_config.h"

#include <set>

#include "backend/devices.h"
#include "data/tables/coding.h"
#include "nn/goal.h"
#include "sweep/config/datasets.h"
#include "sweep/config/model.h"
#include "sweep/config/quantities.h"
#include "sweep/config/strategy.h"
#include "sweep/config/toml.h"
#include "sweep/config/training.h"
#include "sweep/labels.h"
#include "train/supervised.h"

namespace covey::config {
namespace {

constexpr std::int64_t kFormat = 1;

Settings as_settings(const Item& table) {
  Settings settings;
  for (const Entry& entry : *table.as<Table>()) {
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::is_same_v<T, Array> || std::is_same_v<T, Table>) {
            settings[entry.key] = inline_text(entry.item);
          } else {
            settings[entry.key] = value;
          }
        },
        entry.item.value);
  }
  return settings;
}

/// Afterwards the seed and all four sections are there.
void check_top(Item& root) {
  Section top(root, "at the top level");
  if (const std::int64_t format = top.integer("format", kFormat, kCount); format > kFormat) {
    fail<ArgumentError>(
        "{}: the config has format {}, and this version of Covey reads up to {}; upgrade Covey",
        top.optional("format")->origin, format, kFormat);
  }
  const std::int64_t seed = top.integer("seed", 0, kFinite);
  top.optional("seed")->value = seed;
  top.optional("device");
  top.required("data");
  top.required("model");
  top.with_default("train", {Table()});
  top.with_default("sweep", {Table()});
  top.finish();
}

std::string read_device(Item& root, const Space& space) {
  for (const Table* keys : {&space.grid(), &space.random()}) {
    if (const auto swept = std::ranges::find(*keys, "device", &Entry::key); swept != keys->end())
      fail<ArgumentError>("{}: the device cannot be swept; all trials of a run share one",
                          swept->item.origin);
  }
  const Item* item = find(root, "device");
  if (item == nullptr) return Device::cpu().name();
  std::string name = Section(root, "at the top level").text_of(*item, "device");
  at_place(item->origin, [&] { check_device_name(name); });
  return name;
}

/// Empty if there is none, or if it is malformed, which `read_training` reports.
std::string given_loss(Item& root) {
  Item* loss = find(*find(root, "train"), "loss");
  if (loss != nullptr && loss->as<Table>() != nullptr) loss = find(*loss, "type");
  return loss != nullptr && loss->as<std::string>() != nullptr ? *loss->as<std::string>() : "";
}

/// Turns a setting's config into that of one of its repeats and folds.
void specialise(Item& root, std::int64_t place, const FitOptions& options) {
  const std::int64_t folds = std::max<std::int64_t>(options.folds, 1);
  std::int64_t& seed = *find(root, "seed")->as<std::int64_t>();
  seed = seed_of_repeat(seed, place / folds);
  Item& data = *find(root, "data");
  if (options.folds == 0 || data.as<Table>() == nullptr) return;
  std::erase_if(*data.as<Table>(), [](const Entry& entry) {
    return entry.key == "validation" && entry.item.as<std::string>() == nullptr;
  });
  const std::string origin = find(root, "sweep")->origin;
  put(data, "fold",
      {Table{{"index", {place % folds, origin}}, {"count", {folds, origin}}}, origin});
}

void read_trial(TrialConfig& config, Datasets& datasets, Networks& networks,
                const std::function<std::int64_t(std::int64_t)>& schedule_epochs) {
  Item& root = config.complete;
  Trial& trial = config.trial;
  trial.seed = *find(root, "seed")->as<std::int64_t>();
  trial.settings = as_settings(config.settings);
  ModelReader model(*find(root, "model"), networks);
  model.complete_data(*find(root, "data"));
  config.data =
      datasets.read(*find(root, "data"), given_loss(root), inheritance_of(model.start_from()));

  Section train(*find(root, "train"), "in [train]");
  read_training(train, *config.data, schedule_epochs, trial);
  config.memory_limit = read_bytes(train, "memory_limit");
  train.finish();

  const data::Source& source = config.data->dataset().train;
  const auto& table = data::preparation_of(source).table;
  const Shape steps = data::require_field(source, data::kInputField).shape.slice(0, 1);
  model.read({[&] { return outputs_needed(trial.loss, config.data->targets()); },
              [&](std::optional<std::int64_t> given) { return config.data->id_count(given); },
              table && table->has_features_aside() && !table->features.empty(),
              steps.rank() > 0 &&
                  data::require_field(source, data::kTargetField).shape.slice(0, 1) == steps},
             trial);
  config.weights_checksum = model.checksum();
}

/// The first trial decides the metric, unless the config does.
Ranking read_ranking(TrialConfig& config, const std::optional<Ranking>& decided) {
  Section sweep(*find(config.complete, "sweep"), "in [sweep]");
  std::optional<nn::Goal> goal;
  if (sweep.optional("goal") != nullptr) goal = sweep.choice("goal", nn::kGoals, "");
  const std::string name = sweep.text(
      "metric",
      (decided ? *decided : choose_ranking("", {}, config.trial, *config.data)).full_name());
  return at_place(sweep.optional("metric")->origin, [&] {
    Ranking ranking = choose_ranking(name, goal, config.trial, *config.data);
    require_metric_name(ranking.metric);
    return ranking;
  });
}

/// Layers go by their names, as in a swept key.
void flatten(const std::string& key, Item item, Identity& identity) {
  auto* list = item.as<Array>();
  if (const auto* table = item.as<Table>()) {
    for (const auto& [part, inner] : *table)
      flatten(key.empty() ? part : fmt::format("{}.{}", key, part), inner, identity);
  } else if (list != nullptr && !list->empty() && find(list->front(), "name") != nullptr) {
    std::vector<std::string> names;
    for (Item& layer : *list) {
      names.push_back(*find(layer, "name")->as<std::string>());
      flatten(fmt::format("{}.{}", key, names.back()), layer, identity);
    }
    identity[key] = join(names);
  } else {
    identity[key] = canonical_text(item);
  }
}

/// Whether it may be.
bool is_path(std::string_view key) {
  return key == "data.train" || key == "data.validation" || key == "data.test" ||
         key == "data.mean_file" || key == "model.weights" || key == "model.onnx";
}

Identity identity_of(const Space& space) {
  Identity identity;
  for (const auto& [name, keys] : {std::pair("grid", &space.grid()), {"random", &space.random()}}) {
    for (const auto& [key, values] : *keys) {
      // Epochs may grow and data may move, as far as each trial's own identity allows.
      const bool may_change = key == "train.epochs" || is_path(key);
      if (may_change && keys == &space.random()) continue;
      identity[fmt::format("sweep.{}.{}", name, key)] =
          may_change ? count_of(std::ssize(*values.as<Array>()), "value") : canonical_text(values);
    }
  }
  return identity;
}

}  // namespace

Identity TrialConfig::identity() const {
  Identity all;
  flatten("", complete, all);
  for (const char* key :
       {"format", "train.epochs", "train.memory_limit", "sweep.metric", "sweep.goal"})
    all.erase(key);
  std::erase_if(
      all, [](const auto& entry) { return is_path(entry.first) && entry.second.starts_with('"'); });
  if (weights_checksum)
    all["the weights to start from"] =
        fmt::format("those with the checksum {:016x}", *weights_checksum);
  return all;
}

void TrialConfig::at_its_place(const std::function<void()>& function) const {
  try {
    function();
  } catch (Error& error) {
    if (!std::string_view(error.what()).starts_with("--set")) error.add_context(complete.origin);
    if (!settings.as<Table>()->empty())
      error.add_note("in the trial with " + inline_text(settings));
    throw;
  }
}

SweepConfig read_sweep(const std::filesystem::path& path,
                       const std::vector<std::string>& assignments,
                       const ScheduleEpochs& schedule_epochs, const models::Download& download,
                       data::Edition edition) {
  Item root = read_toml(path);
  Space space(root);
  for (const std::string& assignment : assignments) space.apply(assignment, root);
  Item first = root;
  space.apply_setting(space.settings(1, 0).front(), first);
  check_top(first);  // A newer format explains whatever else is unknown.
  const Strategy strategy = take_strategy(root, space);
  const std::string device = read_device(root, space);

  Datasets datasets(path.parent_path(), edition);
  Networks networks(path.parent_path(), download);
  SweepConfig sweep{.options = strategy.options,
                    .search = identity_of(space),
                    .notes = strategy.notes,
                    .device = device};
  const std::int64_t group_size =
      sweep.options.repeats * std::max<std::int64_t>(sweep.options.folds, 1);
  std::set<std::string> seen;
  for (const Item& setting : strategy.settings) {
    for (std::int64_t place = 0; place < group_size; ++place) {
      TrialConfig config{.complete = root, .settings = setting};
      space.apply_setting(setting, config.complete);
      // Where a trial is computed is no part of what it is.
      std::erase_if(*config.complete.as<Table>(),
                    [](const Entry& entry) { return entry.key == "device"; });
      check_top(config.complete);
      specialise(config.complete, place, sweep.options);
      read_trial(config, datasets, networks, [&](std::int64_t epochs) {
        return schedule_epochs ? schedule_epochs(sweep.trials.size(), epochs) : epochs;
      });
      sweep.ranking =
          read_ranking(config, sweep.trials.empty() ? std::nullopt : std::optional(sweep.ranking));
      // Settings that are spelt differently, as "adam" and { type = "adam" } are, may be the same.
      if (place == 0 && !seen.insert(canonical_text(config.complete)).second) break;
      sweep.trials.push_back(std::move(config));
    }
  }
  return sweep;
}

}  // namespace covey::config
