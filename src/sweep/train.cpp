#include "covey/train.h"

#include "sweep/config/sweep_config.h"
#include "sweep/config/toml.h"
#include "sweep/run_folder.h"
#include "sweep/sweep.h"

namespace covey {

Results train(const std::filesystem::path& config, const std::filesystem::path& out,
              const TrainOptions& options) {
  RunFolder::require_free(out);
  const config::SweepConfig plan = config::read_sweep(config, options.set);

  // These are set before the sweep runs, and so before the callbacks are called.
  std::optional<Sweep> sweep;
  std::optional<RunFolder> folder;
  FitOptions running{.workers = options.workers,
                     .pool = options.pool,
                     .stop = options.stop,
                     .on_note = options.on_note};
  running.on_result = [&](const TrialResult& result) {
    folder->record(result);
    if (options.on_result) options.on_result(result);
  };
  running.on_progress = [&](const Progress& progress) {
    if (folder->summary_is_due()) folder->write_summary(sweep->results());
    if (options.on_progress) options.on_progress(progress);
  };

  sweep.emplace(running, plan.ranking);
  std::vector<RunFolder::Description> descriptions;
  for (const config::TrialConfig& trial : plan.trials) {
    trial.at_its_place([&] { sweep->add(trial.trial, trial.data, trial.memory_limit); });
    descriptions.push_back({config::write_toml(trial.complete), trial.settings});
  }
  folder.emplace(out, std::move(descriptions), sweep->results());
  sweep->run();
  Results results = sweep->results();
  folder->finish(results);
  return results;
}

}  // namespace covey
