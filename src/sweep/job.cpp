#include "covey/job.h"

#include <unistd.h>

#include <algorithm>

#include "base/fail.h"
#include "sweep/communicator.h"
#include "sweep/labels.h"
#include "train/data_splits.h"
#include "train/wave.h"

namespace covey {
namespace detail {

/// A wave of one trial. That runs by itself on the pool, so a job has no thread.
class JobState {
 public:
  JobState(Settings settings, BuiltTrial trial)
      : settings_(std::move(settings)),
        runner_(std::move(trial), {}, std::nullopt),
        wave_({&runner_}, stop_.get_token()) {}

  struct Standing {
    TrialResult result;
    Progress progress;
    bool has_ended;
  };

  Standing standing() {
    const Wave::Report report = wave().wait({});
    TrialResult result = runner_.result();
    result.settings = settings_;
    TrialProgress own = runner_.progress();
    own.settings = settings_;
    if (report.seconds > 0)
      own.samples_per_second = static_cast<double>(own.samples) / report.seconds;
    Progress progress{
        .trials = 1,
        .done = result.status == Status::done ? 1U : 0U,
        .failed = result.status == Status::failed ? 1U : 0U,
        .samples = own.samples,
        .total_samples = result.status == Status::unfinished ? own.total_samples : own.samples,
        .seconds = report.seconds,
        .samples_per_second = own.samples_per_second,
        .metric = runner_.trial().graph.ranking.full_name()};
    if (result.best_epoch > 0) progress.best = result.metrics.at(progress.metric);
    if (!report.is_over) progress.running = {own};
    return {result, progress, report.is_over};
  }

  bool is_inherited() const { return process_ != getpid(); }
  TrialRunner& runner() { return runner_; }
  Wave& wave() {
    if (is_inherited()) fail<Error>("a job does not survive fork; start it in the child");
    return wave_;
  }
  void cancel() { stop_.request_stop(); }

 private:
  const pid_t process_ = getpid();
  const Settings settings_;
  TrialRunner runner_;
  std::stop_source stop_;
  Wave wave_;
};

}  // namespace detail

Job::Job(std::shared_ptr<detail::JobState> state) : state_(std::move(state)) {}

TrialResult Job::wait(const WaitOptions& wait) const {
  state_->wave().wait_for_end(Deadline(wait));
  return result();
}

void Job::cancel() const { state_->cancel(); }
bool Job::has_ended() const { return state_->standing().has_ended; }
TrialResult Job::result() const { return state_->standing().result; }
Progress Job::progress() const { return state_->standing().progress; }

Model Job::snapshot(const WaitOptions& wait) const {
  const Deadline deadline(wait);
  state_->wave().wait_for_start(deadline);
  if (std::optional<Model> model = state_->runner().snapshot(deadline)) return *model;
  state_->wave().wait_for_end(deadline);
  return result().model();
}

Job start(const Pool& pool, const Trial& trial, const data::Source& train,
          const JobOptions& options) {
  const std::shared_ptr<TrainingData> data =
      DataSplits({train, {}, options.data_seed, options.shuffle}, options.validation, {},
                 options.split)
          .of({}, trial.start_from);
  if (!data->groups().empty())
    fail<ArgumentError>("a job trains one model; for one for each group of per, use fit");
  if (target_of(std::nullopt, options.session_creator))
    fail<ArgumentError>("a job trains in one process; to join a target, use fit");
  if (options.on_warning) std::ranges::for_each(data->warnings(), options.on_warning);
  BuiltTrial built(trial, data, choose_ranking(options.metric, options.goal, trial, *data),
                   SessionSupply({pool, options.device, options.memory_limit, options.memory_share,
                                  options.session_creator}));
  built.callbacks =
      std::make_shared<TrialCallbacks>(TrialCallbacks{options.on_step, options.on_epoch});
  // A child of fork has none of the threads that the job's end would wait for.
  return Job(
      {new detail::JobState(settings_of(trial), std::move(built)), [](detail::JobState* state) {
         if (!state->is_inherited()) delete state;
       }});
}

}  // namespace covey
