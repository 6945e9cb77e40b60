#include "sweep/standings.h"

#include <algorithm>
#include <numeric>

#include "nn/goal.h"

namespace covey {

void Standings::add(detail::Outcome more, std::size_t later) {
  if (outcome.trials.empty()) {
    outcome = std::move(more);
  } else {
    std::ranges::move(more.trials, std::back_inserter(outcome.trials));
  }
  samples_.resize(outcome.trials.size());
  expected_samples_.resize(outcome.trials.size());
  later_trials_ = later;
  has_changed_ = true;
}

bool Standings::record(TrialUpdate update) {
  TrialResult& now = update.result;
  TrialResult& known = outcome.trials[now.index];
  const bool has_changed = now.status != known.status || now.history.size() > known.history.size();
  samples_[now.index] = update.samples;
  awaiting_.erase(now.index);
  if (update.awaits_groups) awaiting_.insert(now.index);
  now.settings = std::move(known.settings);
  now.repeat = known.repeat;
  now.fold = known.fold;
  known = std::move(now);
  if (known.best_epoch > 0 && known.status != Status::failed) {
    const double score = known.metrics.at(outcome.metric);
    if (!best_ || nn::is_better(score, *best_, outcome.goal)) best_ = score;
  }
  has_changed_ = has_changed_ || has_changed;
  return has_changed;
}

void Standings::prune(std::size_t trial) {
  outcome.trials[trial].status = Status::pruned;
  has_changed_ = true;
}

void Standings::start() {
  start_ = std::chrono::steady_clock::now();
  earlier_samples_ = std::reduce(samples_.begin(), samples_.end());
}

double Standings::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

Progress Standings::progress(const RankStatus& latest) const {
  Progress progress{.trials = outcome.trials.size() + later_trials_,
                    .samples = earlier_samples_ + latest.samples,
                    .seconds = seconds(),
                    .metric = outcome.metric,
                    .best = best_,
                    .running = latest.running};
  for (const TrialResult& trial : outcome.trials) {
    progress.done += trial.status == Status::done ? 1 : 0;
    progress.failed += trial.status == Status::failed ? 1 : 0;
    progress.pruned += trial.status == Status::pruned ? 1 : 0;
    progress.total_samples +=
        std::max(samples_[trial.index],
                 trial.status == Status::unfinished ? expected_samples_[trial.index] : 0);
  }
  progress.total_samples += progress.total_samples / std::ssize(outcome.trials) *
                            static_cast<std::int64_t>(later_trials_);
  progress.total_samples = std::max(progress.total_samples, progress.samples);
  if (progress.seconds > 0)
    progress.samples_per_second = static_cast<double>(latest.samples) / progress.seconds;
  std::ranges::sort(progress.running, {}, &TrialProgress::index);
  progress.running.resize(std::min(progress.running.size(), kMostListedTrials));
  for (TrialProgress& trial : progress.running)
    trial.settings = outcome.trials[trial.index].settings;
  return progress;
}

}  // namespace covey
