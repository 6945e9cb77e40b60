#include "sweep/config/sweep_config.h"

#include "covey/ops.h"
#include "sweep/config/datasets.h"
#include "sweep/config/grid.h"
#include "sweep/config/layers.h"
#include "sweep/config/toml.h"
#include "sweep/config/training.h"
#include "sweep/sweep.h"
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

/// Checks the top level, and returns the seed. Afterwards all four sections are there.
std::int64_t read_top(Item& root) {
  Section top(root, "at the top level");
  if (const std::int64_t format = top.integer("format", kFormat, kCount); format > kFormat) {
    fail<ArgumentError>(
        "{}: the config has format {}, and this version of Covey reads up to {}; upgrade Covey",
        top.optional("format")->origin, format, kFormat);
  }
  const std::int64_t seed = top.integer("seed", 0, kFinite);
  top.required("data");
  top.required("model");
  top.with_default("train", {Table()});
  top.with_default("sweep", {Table()});
  top.finish();
  return seed;
}

/// Empty if there is none, or if it is malformed, which `read_training` reports.
std::string given_loss(Item& root) {
  Item* loss = find(*find(root, "train"), "loss");
  if (loss != nullptr && loss->as<Table>() != nullptr) loss = find(*loss, "type");
  return loss != nullptr && loss->as<std::string>() != nullptr ? *loss->as<std::string>() : "";
}

void read_trial(TrialConfig& config, Datasets& datasets) {
  Item& root = config.complete;
  Trial& trial = config.trial;
  trial.seed = read_top(root);
  trial.settings = as_settings(config.settings);
  config.data = datasets.read(*find(root, "data"), given_loss(root));

  Section train(*find(root, "train"), "in [train]");
  read_training(train, *config.data, trial);
  config.memory_limit = read_memory_limit(train);
  train.finish();

  Section model(*find(root, "model"), "in [model]");
  Item* layers = model.required("layers");
  model.finish();
  const ModelFunction sequence =
      read_layers(*layers, [&] { return outputs_needed(trial.loss, config.data->targets()); });
  trial.model = [sequence](const Scope& scope, const Value& x) {
    return sequence(scope, cast(x, DType::f32));
  };
}

/// The first trial decides the metric, unless the config does.
Ranking read_ranking(TrialConfig& config, const std::optional<Ranking>& decided) {
  Section sweep(*find(config.complete, "sweep"), "in [sweep]");
  sweep.optional("grid");
  const std::string name = sweep.text(
      "metric", (decided ? *decided : choose_ranking("", config.trial, *config.data)).full_name());
  sweep.finish();
  return at_place(sweep.optional("metric")->origin, [&] {
    Ranking ranking = choose_ranking(name, config.trial, *config.data);
    require_metric_name(ranking.metric);
    return ranking;
  });
}

}  // namespace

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
                       const std::vector<std::string>& assignments) {
  Item root = read_toml(path);
  Grid grid(root);
  for (const std::string& assignment : assignments) grid.apply(assignment, root);

  Datasets datasets(path.parent_path());
  SweepConfig sweep;
  for (std::size_t index = 0, count = grid.size(); index < count; ++index) {
    TrialConfig config{.complete = root};
    config.settings = grid.apply_combination(index, config.complete);
    read_trial(config, datasets);
    sweep.ranking = read_ranking(config, index == 0 ? std::nullopt : std::optional(sweep.ranking));
    sweep.trials.push_back(std::move(config));
  }
  return sweep;
}

}  // namespace covey::config
