#include "sweep/rank_trainer.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "sweep/display.h"
#include "sweep/round.h"

namespace covey {

RankTrainer::RankTrainer(const FitOptions& options, Communicator& communicator,
                         const TrialSet& trials, CheckpointStore& store, Standings& standings)
    : options_(options),
      communicator_(communicator),
      trials_(trials),
      store_(store),
      standings_(standings),
      pass_on_stop_(options.stop, [this] { stop_.request_stop(); }) {}

RankTrainer::Trials RankTrainer::due_for(std::int64_t epoch) const {
  Trials due;
  for (const TrialResult& result : standings_.outcome.trials) {
    if (result.status == Status::unfinished &&
        (std::ssize(result.history) < epoch || standings_.awaits_groups(result.index)))
      due.push_back(trials_[result.index]);
  }
  return due;
}

// Dealt anew for each round, to even out what halving has left. A trial moves by its checkpoint.
RankTrainer::Trials RankTrainer::own_share(const Trials& trials, bool uses_shards) {
  teams_.clear();
  if (communicator_.size() == 1) return trials;
  std::vector<std::int64_t> shards;
  for (const BuiltTrial* trial : trials) shards.push_back(uses_shards ? trial->graph.shards : 1);
  const std::int64_t first_channel = communicator_.wire()->reserve_channels(std::ssize(trials));
  Trials own;
  for (const Dealt& dealt : deal(shards, static_cast<int>(communicator_.rank()),
                                 static_cast<int>(communicator_.size()))) {
    own.push_back(trials[dealt.place]);
    if (dealt.size > 1) teams_[own.back()->index] = {dealt, first_channel + dealt.place};
  }
  return own;
}

std::unique_ptr<TrialRunner> RankTrainer::open(const BuiltTrial& trial, std::int64_t last_epoch) {
  TrialRunner::Options options{last_epoch, store_.is_durable()};
  if (const auto found = teams_.find(trial.index); found != teams_.end()) {
    const auto& [team, number] = found->second;
    options.team =
        std::make_shared<Channel>(communicator_.wire(), number, team.first, team.size, true);
  }
  std::vector<std::string> untold;
  const bool leads = !options.team || options.team->rank() == 0;
  std::optional<Checkpoint> checkpoint =
      store_.load(trial.index, leads ? pending_.warnings : untold);
  return at_place("trial " + trial_id(trial.index), [&] {
    return std::make_unique<TrialRunner>(trial, options, std::move(checkpoint));
  });
}

std::optional<TrialUpdate> RankTrainer::visit(TrialRunner& runner, bool is_at_rest) {
  if (!runner.leads()) return std::nullopt;
  // The result is taken first, so that no file shows more than the checkpoint holds.
  TrialUpdate update{runner.result(), runner.progress().samples};
  const bool is_unfinished = update.result.status == Status::unfinished;
  update.is_at_rest = is_at_rest || !is_unfinished;
  update.awaits_groups = update.result.status == Status::done && runner.trial().graph.per;
  if (update.samples == 0 && is_unfinished) return std::nullopt;
  store_.save(runner, update, stop_.stop_requested());
  TrialUpdate& told = pending_.updates.emplace_back(update);
  if (!update.awaits_groups) return std::nullopt;
  told.result.status = Status::unfinished;
  told.result.trained = nullptr;
  told.is_at_rest = false;
  return update;
}

void RankTrainer::exchange_status(bool announces) {
  if (communicator_.is_root()) {
    const std::vector<std::string>& all = trials_.warnings();
    pending_.warnings.insert(pending_.warnings.begin(),
                             all.begin() + std::exchange(warnings_told_, std::ssize(all)),
                             all.end());
  }
  pending_.was_stopped = options_.stop.stop_requested();
  for (TrialUpdate& update : pending_.updates) {
    if (communicator_.size() > 1) store_.pack(update);
  }
  latest_ = gather(communicator_, pending_);
  pending_.updates.clear();
  pending_.warnings.clear();
  if (latest_.was_stopped || latest_.timed_out) stop_.request_stop();

  std::set<std::size_t> changed;
  for (TrialUpdate& update : std::exchange(latest_.updates, {})) {
    const std::size_t index = update.result.index;
    store_.unpack(update, *trials_[index]);
    if (update.is_at_rest && update.result.best_epoch > 0 && !update.result.trained)
      update.result.trained = store_.model_of(*trials_[index]);
    if (standings_.record(std::move(update))) changed.insert(index);
  }
  if (options_.on_warning) std::ranges::for_each(latest_.warnings, options_.on_warning);
  for (const std::size_t index : changed) {
    if (announces && options_.on_result) options_.on_result(standings_.outcome.trials[index]);
  }
}

void RankTrainer::recover(const RunFolder& folder) {
  std::vector<std::size_t> without_checkpoint;
  for (const BuiltTrial* trial : own_share(due_for(kNoEnd), false)) {
    const std::unique_ptr<TrialRunner> runner = open(*trial, kNoEnd);
    std::optional<TrialUpdate> update =
        runner->position() > 0 ? visit(*runner, true) : std::nullopt;
    if (update) update = groups_.recover(std::move(*update));
    if (update) pending_.updates.push_back(std::move(*update));
    if (runner->position() == 0 && folder.has_work(trial->index))
      without_checkpoint.push_back(trial->index);
  }
  if (!without_checkpoint.empty()) {
    pending_.warnings.push_back(fmt::format(
        "trial {}{} will be trained again from the start, for lack of a checkpoint",
        trial_id(without_checkpoint[0]),
        without_checkpoint.size() > 1 ? fmt::format(" and {} more", without_checkpoint.size() - 1)
                                      : ""));
  }
  exchange_status(false);
}

void RankTrainer::train_until(std::int64_t epoch, const Trials& due,
                              const std::function<void()>& on_tick) {
  if (due.empty()) return;
  constexpr std::int64_t kMostFeeds = 20;
  Round round(own_share(due, true),
              {.memory_bytes = trials_.memory_bytes(),
               .waves_together = std::clamp<std::int64_t>(options_.folds, 1, kMostFeeds),
               .seconds_between_visits = options_.checkpoint_interval,
               .stop = stop_.get_token(),
               .has_team = [&](const BuiltTrial& trial) { return teams_.contains(trial.index); },
               .open = [&](const BuiltTrial& trial) { return open(trial, epoch); },
               .visit =
                   [&](TrialRunner& runner, bool is_at_rest) {
                     if (auto update = visit(runner, is_at_rest)) groups_.add(std::move(*update));
                   }});
  const std::int64_t earlier_samples = pending_.samples - groups_.samples();
  try {
    do {
      on_tick();
      // Groups and waves take turns, so that each may have all of the memory.
      round.work(groups_.is_empty());
      if (auto update = round.has_waves() ? std::nullopt : groups_.work())
        pending_.updates.push_back(std::move(*update));
      pending_.running = round.running(kMostListedTrials);
      pending_.samples = earlier_samples + round.samples() + groups_.samples();
      pending_.is_idle = round.is_over() && groups_.is_empty();
      pending_.timed_out = options_.time_limit > 0 && standings_.seconds() >= options_.time_limit;
      exchange_status(true);
      if (options_.on_progress) options_.on_progress(standings_.progress(latest_));
    } while (!latest_.is_idle);
  } catch (...) {
    // As when Ctrl-C in Python throws from a callback: what can still be saved is.
    stop_.request_stop();
    while (store_.is_durable() && !round.is_over()) {
      try {
        round.work(false);
      } catch (const std::exception&) {
        continue;  // With the next trial. The first error is the one to report.
      }
    }
    throw;
  }
}

void RankTrainer::record_untold() {
  for (TrialUpdate& update : std::exchange(pending_.updates, {}))
    standings_.record(std::move(update));
}

}  // namespace covey
