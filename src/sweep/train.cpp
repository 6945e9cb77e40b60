#include "sweep/train.h"

#include "backend/devices.h"
#include "sweep/config/sweep_config.h"
#include "sweep/sweep.h"

namespace covey {

Results train(const std::filesystem::path& config, const std::filesystem::path& out,
              const TrainOptions& options, Team& team) {
  RunFolder folder(out, options.resume, team);
  const config::SweepConfig plan = config::read_sweep(
      config, options.set,
      [&](std::size_t trial, std::int64_t epochs) { return folder.schedule_epochs(trial, epochs); },
      options.download, folder.edition());

  FitOptions running = plan.options;
  running.on_step = options.on_step;
  running.on_epoch = options.on_epoch;
  running.workers = options.workers == 0 && !options.pool ? team.usual_workers() : options.workers;
  running.pool = options.pool;
  running.device =
      options.device ? *options.device : open_device(plan.device, team.rank_on_machine());
  running.stop = options.stop;
  running.on_progress = options.on_progress;
  running.on_result = options.on_result;
  running.on_note = options.on_note;
  running.on_warning = options.on_warning;

  Sweep sweep(running, plan.ranking, team, &folder);
  for (const config::TrialConfig& trial : plan.trials) {
    Identity identity = trial.identity();
    identity.insert(plan.search.begin(), plan.search.end());
    trial.at_its_place([&] {
      sweep.add({trial.trial,
                 trial.data,
                 trial.memory_limit,
                 {.identity = identity, .settings = trial.settings, .config = trial.complete}});
    });
  }
  for (const std::string& note : plan.notes) {
    if (options.on_note) options.on_note(note);
  }
  return sweep.run();
}

Results train(const std::filesystem::path& config, const std::filesystem::path& out,
              const TrainOptions& options) {
  Team alone;
  return train(config, out, options, alone);
}

}  // namespace covey
