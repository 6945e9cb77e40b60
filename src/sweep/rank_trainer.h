#pragma once

#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <stop_token>
#include <vector>

#include "sweep/dealing.h"
#include "sweep/group_queue.h"
#include "sweep/standings.h"
#include "sweep/trial_set.h"

namespace covey {

/// Trains this process's share of a sweep's trials, and keeps the standings up to date with what
/// all ranks have done. Every rank makes the same calls on one of its own.
class RankTrainer {
 public:
  using Trials = std::vector<const BuiltTrial*>;

  static constexpr std::int64_t kNoEnd = std::numeric_limits<std::int64_t>::max();

  /// All of these must outlive it.
  RankTrainer(const FitOptions& options, Communicator& communicator, const TrialSet& trials,
              CheckpointStore& store, Standings& standings);

  /// Those of all ranks that are unfinished, and have not had that `epoch` or await their groups.
  Trials due_for(std::int64_t epoch) const;

  /// Finds out where each trial of a resumed run stands, and brings its files up to date with its
  /// checkpoint.
  void recover(const RunFolder& folder);

  /// Returns once each of the trials `due` has had that `epoch`, or the sweep is stopped. It calls
  /// `on_tick` about twenty times a second.
  void train_until(std::int64_t epoch, const Trials& due, const std::function<void()>& on_tick);

  /// What all ranks said last.
  const RankStatus& latest() const { return latest_; }

  /// After an error: adds to the standings what this rank has saved and not yet told.
  void record_untold();

 private:
  /// Also sets `teams_`, if it `uses_shards`.
  Trials own_share(const Trials& trials, bool uses_shards);
  std::unique_ptr<TrialRunner> open(const BuiltTrial& trial, std::int64_t last_epoch);
  /// Returns the update, with its model, of a trial that now awaits its groups.
  std::optional<TrialUpdate> visit(TrialRunner& runner, bool is_at_rest);
  void exchange_status(bool announces);

  const FitOptions& options_;
  Communicator& communicator_;
  const TrialSet& trials_;
  CheckpointStore& store_;
  Standings& standings_;
  /// By trial: the ranks that this one shares it with, and the number of their channel.
  std::map<std::size_t, std::pair<Dealt, std::int64_t>> teams_;

  /// What this rank has yet to tell.
  RankStatus pending_;
  RankStatus latest_;
  std::ptrdiff_t warnings_told_ = 0;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> pass_on_stop_;
  GroupQueue groups_{trials_, store_, stop_.get_token()};
};

}  // namespace covey
