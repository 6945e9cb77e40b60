#pragma once

#include <memory>
#include <vector>

#include "covey/fit.h"
#include "sweep/rank_trainer.h"

namespace covey {

/// Takes trials through one round of training, or with halving through one up to each rung, and
/// finds the winner. Every rank makes the same calls on a sweep of its own.
class Sweep {
 public:
  /// Builds the trials. The candidates bring their data, so the options about that are not used.
  /// `folder` may be null, unless there are several ranks.
  Sweep(const Candidates& candidates, FitOptions options, Communicator& communicator,
        RunFolder* folder);

  /// `config` is the text of one for the folder to keep, or "".
  Results run(const std::string& config = "");

 private:
  /// Whether this rank writes the files of the run as a whole.
  bool writes_summary() const { return folder_ != nullptr && communicator_.is_root(); }

  void claim_folder();
  void train();
  void train_until(std::int64_t epoch);
  void expect_samples(const std::vector<std::int64_t>& rungs, std::size_t reached);
  void prune(const std::vector<std::size_t>& groups, std::int64_t epoch);
  void announce_end(const TrialResult& result);
  Results results_so_far();
  Results conclude();
  void salvage();

  const FitOptions options_;
  Communicator& communicator_;
  RunFolder* folder_;
  TrialSet trials_;
  Standings standings_;
  std::unique_ptr<CheckpointStore> store_;
  RankTrainer trainer_;
};

}  // namespace covey
