#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "covey/fit.h"
#include "sweep/folder/run_folder.h"
#include "sweep/round.h"
#include "sweep/shelf.h"
#include "sweep/standings.h"

namespace covey {

/// Trials that have been built and checked, and then are trained: in one round, or with halving in
/// one up to each rung. Every process of a team makes the same calls on a sweep of its own.
class Sweep {
 public:
  /// One trial. Those of a setting's repeats and folds come in a row.
  struct Request {
    Trial trial;
    std::shared_ptr<TrainingData> data;
    /// 0 stands for the sweep's.
    std::int64_t memory_limit = 0;
    /// Without a config, the sweep fills it in.
    RunFolder::Description description = {};
  };

  /// The options that concern data, the metric and the folder are not used. `folder` may be null,
  /// unless the team has several processes.
  Sweep(FitOptions options, Ranking ranking, Team& team, RunFolder* folder);

  /// Builds a trial, and compiles its step.
  void add(const Request& request);

  /// Keeps the place of a trial that `add` threw for; or throws that, if the run has trained it.
  void add_failed(const Request& request, const std::exception_ptr& error);

  Results run();

 private:
  using Trials = std::vector<const PlannedTrial*>;

  // In sweep.cpp: setting up, and deciding.
  void enter(const Request& request, const std::exception_ptr& error);
  void begin();
  void recover();
  void train();
  void expect_samples(const std::vector<std::int64_t>& rungs, std::size_t reached);
  void prune(const std::vector<std::size_t>& groups, std::int64_t epoch);
  Results results_so_far();
  Results conclude();
  void salvage();

  // In sweep_rounds.cpp: training, and keeping what comes of it.
  Trials due_for(std::int64_t epoch) const;
  Trials own_share(const Trials& trials) const;
  void train_until(std::int64_t epoch);
  std::unique_ptr<TrialRunner> open(const PlannedTrial& trial, std::int64_t last_epoch);
  void visit(TrialRunner& runner, bool is_at_rest);
  void hear(bool announces);

  FitOptions options_;
  Ranking ranking_;
  Team& team_;
  RunFolder* folder_;
  SessionSupply supply_;
  std::shared_ptr<const TrialCallbacks> callbacks_;
  /// For the trials that train at once.
  double memory_bytes_;
  bool fits_in_memory_ = true;

  /// By index; null for those that could not be built.
  std::vector<std::unique_ptr<PlannedTrial>> trials_;
  std::vector<RunFolder::Description> descriptions_;
  std::vector<std::shared_ptr<TrainingData>> data_;
  std::map<const TrainingData*, std::optional<double>> baselines_;

  Standings standings_;
  /// What this process has yet to tell.
  Bulletin pending_;
  Bulletin latest_;
  std::optional<Shelf> shelf_;
  bool summary_is_stale_ = true;
  std::stop_source stop_;
};

}  // namespace covey
