#pragma once

#include <memory>
#include <vector>

#include "covey/fit.h"
#include "sweep/proposer.h"
#include "sweep/rank_trainer.h"

namespace covey {

/// Trains each round of a search to its end, or with halving from rung to rung, and finds the
/// winner. Every rank makes the same calls on a sweep of its own.
class Sweep {
 public:
  /// Builds the trials of the first round, or of all that a resumed run has begun. The candidates
  /// bring their data, so the options about that are not used. `folder` may be null, unless there
  /// are several ranks.
  Sweep(Proposer proposer, FitOptions options, Communicator& communicator, RunFolder* folder);

  /// `config` is the text of one for the folder to keep, or "".
  Results run(const std::string& config = "");

 private:
  /// Whether this rank writes the files of the run as a whole.
  bool writes_summary() const { return folder_ != nullptr && communicator_.is_root(); }

  std::size_t group_count() const { return list_.requests.size() / standings_.outcome.group_size; }

  bool add_round();
  std::unique_ptr<CheckpointStore> add_first_rounds();
  std::vector<RunFolder::Description> agreed_descriptions();
  void claim_folder(std::vector<RunFolder::Description> trials);
  void announce_unbuilt(std::size_t first);
  void train();
  bool train_round(std::size_t first_group, std::size_t end_group);
  bool train_until(std::int64_t epoch, std::size_t end_trial);
  void expect_samples(const std::vector<std::int64_t>& rungs, std::size_t reached);
  void prune(const std::vector<std::size_t>& groups, std::int64_t epoch);
  void announce_end(const TrialResult& result);
  Results results_so_far();
  Findings settle_winner();
  Results conclude();
  void salvage();

  const FitOptions options_;
  Communicator& communicator_;
  RunFolder* folder_;
  Proposer proposer_;
  TrialList list_;
  /// For each group. They hold what they have opened, so they are only kept for a refit.
  Candidates candidates_;
  /// The number of groups after each round.
  std::vector<std::size_t> round_ends_;
  /// For each group, as in `Observation`.
  std::vector<std::int64_t> reached_;
  /// For each group of the rounds that the sampler has been told of.
  std::vector<Observation> observations_;
  TrialSet trials_;
  Standings standings_;
  std::unique_ptr<CheckpointStore> store_;
  RankTrainer trainer_;
};

}  // namespace covey
