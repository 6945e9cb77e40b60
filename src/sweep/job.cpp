#include "covey/job.h"

#include <unistd.h>

#include <mutex>

#include "base/fail.h"
#include "sweep/sweep.h"
#include "train/wave.h"

namespace covey {
namespace detail {

/// A wave of one trial. That runs by itself on the pool, so a job has no thread.
class JobState {
 public:
  JobState(const Trial& trial, std::unique_ptr<TrialRunner> runner, const data::Dataset& dataset,
           const Pool& pool)
      : runner_(std::move(runner)),
        result_{.settings = settings_of(trial)},
        progress_{.trials = 1,
                  .total_samples = trial.epochs * dataset.train.size(),
                  .metric = runner_->graph().ranking.full_name()},
        wave_({runner_.get()}, dataset, pool, stop_.get_token()) {}

  struct Standing {
    TrialResult result;
    Progress progress;
    bool has_ended;
  };

  Standing standing() {
    Wave& own = wave();
    const std::scoped_lock lock(mutex_);
    Wave::Report report = own.wait({});
    for (TrialResult& news : report.news) merge_news(result_, std::move(news));
    Progress progress = progress_;
    progress.done = result_.status == Status::done ? 1 : 0;
    progress.failed = result_.status == Status::failed ? 1 : 0;
    progress.samples = report.samples_trained;
    progress.total_samples -= report.samples_dropped;
    progress.seconds = report.seconds;
    if (result_.trained) progress.best = result_.metrics.at(progress.metric);
    return {result_, progress, report.is_over};
  }

  bool is_inherited() const { return process_ != getpid(); }
  TrialRunner& runner() { return *runner_; }
  Wave& wave() {
    if (is_inherited()) fail<Error>("a job does not survive fork; start it in the child");
    return wave_;
  }
  void cancel() { stop_.request_stop(); }

 private:
  const pid_t process_ = getpid();
  std::unique_ptr<TrialRunner> runner_;
  std::stop_source stop_;
  std::mutex mutex_;
  TrialResult result_;
  const Progress progress_;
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
  TrainingData data(
      with_validation({train, {}, options.data_seed, options.shuffle}, options.validation));
  const SessionSupply supply(pool, options.memory_limit, options.session_creator);
  auto runner = std::make_unique<TrialRunner>(
      build_trial_graph(trial, data, choose_ranking(options.metric, trial, data),
                        supply.environment.memory_limit, supply.reused()),
      data.dataset(), supply);
  runner->footprint();  // Compiles the step, and throws if it needs too much memory.
  // A child of fork has none of the threads that the job's end would wait for.
  return Job({new detail::JobState(trial, std::move(runner), data.dataset(), pool),
              [](detail::JobState* state) {
                if (!state->is_inherited()) delete state;
              }});
}

}  // namespace covey
