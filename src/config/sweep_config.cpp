#include "config/sweep_config.h"

#include <algorithm>

#include "backend/devices.h"
#include "config/strategy.h"
#include "config/toml.h"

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

/// A sampler may come to a value that no random draw has, and its error would end the run midway.
void check_all_choices_and_ends(const SweepConfig& sweep) {
  const Search::Space space = sweep.space.distributions();
  const Settings usual = search::random(space, 1, sweep.search.seed)[0];
  for (const auto& [key, distribution] : space) {
    search::Choice values;
    if (const auto* all = std::get_if<search::Choice>(&distribution)) values = *all;
    if (const auto* range = std::get_if<search::Integer>(&distribution))
      values = {range->low, range->high};
    Settings draw = usual;
    for (const Setting& value : values) {
      draw[key] = value;
      read_setting(sweep.space.settings_for(draw, 1)[0], sweep);
    }
  }
}

}  // namespace

SettingConfig read_setting(const Item& values, const SweepConfig& sweep) {
  SettingConfig setting{sweep.root, sweep.space.labels_of(values)};
  Item& text = setting.root;
  sweep.space.apply_setting(values, text);
  // Where a trial is computed is no part of what it is.
  erase(text, "device");
  check_top(text);
  setting.model = read_model(*find(text, "model"), sweep.context.folder);
  setting.training = read_training(*find(text, "train"));
  setting.training.trial.seed = *find(text, "seed")->as<std::int64_t>();
  setting.training.trial.settings = as_settings(setting.settings);
  setting.data =
      read_data(*find(text, "data"), sweep.context, setting.training.loss, sweep.options.folds > 0);
  return setting;
}

ConfigText config_in_file(const std::filesystem::path& path,
                          const std::vector<std::string>& assignments,
                          const data::ReadColumns& read_columns) {
  return {read_toml(path), assignments, {path.parent_path(), read_columns}};
}

SweepConfig read_sweep(ConfigText config) {
  Item& root = config.root;
  Space space(root);
  for (const std::string& assignment : config.assignments)
    space.apply(parse_assignment(assignment), root);
  Item first = root;
  space.apply_setting(space.settings(1, 0).front(), first);
  check_top(first);  // A newer format explains whatever else is unknown.
  const Strategy strategy = take_strategy(root, space);
  SweepConfig sweep{config.context,
                    space,
                    {},
                    strategy.options,
                    strategy.notes,
                    read_device(root, space),
                    space.overridden_in(root),
                    strategy.search,
                    root};
  for (const Item& values : strategy.settings)
    sweep.settings.push_back(read_setting(values, sweep));
  if (sweep.search.sampler == Sampler::tpe) check_all_choices_and_ends(sweep);
  return sweep;
}

}  // namespace covey::config
