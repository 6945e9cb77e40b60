// A sweep's training up to one epoch, and what is kept of it.

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "sweep/display.h"
#include "sweep/sweep.h"

namespace covey {

Sweep::Trials Sweep::due_for(std::int64_t epoch) const {
  Trials due;
  for (const TrialResult& result : standings_.outcome.trials) {
    if (result.status == Status::unfinished && std::ssize(result.history) < epoch)
      due.push_back(trials_[result.index].get());
  }
  return due;
}

// Dealt anew for each round, to even out what halving has left. A trial moves by its checkpoint.
Sweep::Trials Sweep::own_share(const Trials& trials) const {
  Trials own;
  for (std::size_t place = team_.rank(); place < trials.size(); place += team_.size())
    own.push_back(trials[place]);
  return own;
}

std::unique_ptr<TrialRunner> Sweep::open(const PlannedTrial& trial, std::int64_t last_epoch) {
  std::optional<Checkpoint> checkpoint = folder_ != nullptr
                                             ? folder_->load(trial.index, pending_.warnings)
                                             : shelf_->take(trial.index);
  return at_place("trial " + trial_id(trial.index), [&] {
    return std::make_unique<TrialRunner>(
        trial, TrialRunner::Options{last_epoch, folder_ != nullptr}, std::move(checkpoint));
  });
}

void Sweep::visit(TrialRunner& runner, bool is_at_rest) {
  // The result is taken first, so that no file shows more than the checkpoint holds.
  News news{runner.result(), runner.progress().samples};
  TrialResult& result = news.result;
  news.is_at_rest = is_at_rest || result.status != Status::unfinished;
  if (news.samples == 0 && result.status == Status::unfinished) return;
  if (folder_ != nullptr) {
    if (const auto checkpoint = runner.take_checkpoint()) folder_->save(result.index, *checkpoint);
    folder_->record(result, news.is_at_rest);
    if (news.is_at_rest && !fits_in_memory_) result.trained = nullptr;
  } else if (news.is_at_rest) {
    if (result.status == Status::unfinished && !stop_.stop_requested()) {
      if (auto checkpoint = runner.take_checkpoint())
        shelf_->put(result.index, std::move(*checkpoint));
    }
    if (result.trained) result.trained = shelf_->keep(result.trained());
  }
  pending_.news.push_back(std::move(news));
}

/// Trades bulletins with the team, and takes in what all have said.
void Sweep::hear(bool announces) {
  pending_.was_stopped = options_.stop.stop_requested();
  latest_ = gather(team_, pending_);
  pending_.news.clear();
  pending_.warnings.clear();
  if (latest_.was_stopped || latest_.timed_out) stop_.request_stop();

  std::set<std::size_t> changed;
  for (News& news : std::exchange(latest_.news, {})) {
    const std::size_t index = news.result.index;
    if (news.is_at_rest && news.result.best_epoch > 0 && !news.result.trained)
      news.result.trained = folder_->model_of(*trials_[index]);
    if (standings_.record(std::move(news))) changed.insert(index);
  }
  summary_is_stale_ = summary_is_stale_ || !changed.empty();
  for (const std::string& warning : latest_.warnings) {
    if (options_.on_warning) options_.on_warning(warning);
  }
  for (const std::size_t index : changed) {
    if (announces && options_.on_result) options_.on_result(standings_.outcome.trials[index]);
  }
}

void Sweep::train_until(std::int64_t epoch) {
  const Trials due = due_for(epoch);
  if (due.empty()) return;
  constexpr std::int64_t kMostFeeds = 20;
  Round round(own_share(due),
              {.memory_bytes = memory_bytes_,
               .waves_together = std::clamp<std::int64_t>(options_.folds, 1, kMostFeeds),
               .seconds_between_visits = options_.checkpoint_interval,
               .stop = stop_.get_token(),
               .open = [&](const PlannedTrial& trial) { return open(trial, epoch); },
               .visit = [&](TrialRunner& runner, bool is_at_rest) { visit(runner, is_at_rest); }});
  const std::int64_t earlier_samples = pending_.samples;
  try {
    do {
      if (folder_ != nullptr && team_.leads() && summary_is_stale_ && folder_->summary_is_due()) {
        folder_->write_summary(results_so_far());
        summary_is_stale_ = false;
      }
      round.work();
      pending_.running = round.running(kMostListedTrials);
      pending_.samples = earlier_samples + round.samples();
      pending_.is_idle = round.is_over();
      pending_.timed_out = options_.time_limit > 0 && standings_.seconds() >= options_.time_limit;
      hear(true);
      if (options_.on_progress) options_.on_progress(standings_.progress(latest_));
    } while (!latest_.is_idle);
  } catch (...) {
    // As when Ctrl-C in Python throws from a callback: what can still be saved is.
    stop_.request_stop();
    while (folder_ != nullptr && !round.is_over()) {
      try {
        round.work();
      } catch (const std::exception&) {
        continue;  // With the next trial. The first error is the one to report.
      }
    }
    throw;
  }
}

}  // namespace covey
