#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "covey/fit.h"
#include "train/trial_runner.h"

namespace covey {

inline constexpr std::size_t kMostTrials = 100'000;

/// The ranking that `metric`, which may be empty, stands for with this trial and data.
Ranking choose_ranking(const std::string& metric, const Trial& trial, TrainingData& data);

/// What a trial's result is labelled with.
Settings settings_of(const Trial& trial);

/// Trials that have been built and checked, and then are trained: in waves of those that have the
/// same data and fit in memory together.
class Sweep {
 public:
  /// Of `options`, only those that say how the sweep runs are used.
  Sweep(FitOptions options, Ranking ranking);

  /// Builds a trial, and compiles its step. A `memory_limit` of 0 stands for the sweep's.
  void add(const Trial& trial, const std::shared_ptr<TrainingData>& data,
           std::int64_t memory_limit = 0);

  /// Keeps the place of a trial that `add` threw for.
  void add_failed(const Trial& trial, const std::exception_ptr& error);

  /// The results as they stand.
  Results results() const;

  void run();

 private:
  struct Entry {
    std::size_t index;
    std::shared_ptr<TrainingData> data;
    std::unique_ptr<TrialRunner> runner;
    TrialRunner::Footprint footprint;
  };

  std::vector<std::vector<Entry*>> plan_waves();
  void run_wave(const std::vector<Entry*>& entries);
  void record(std::size_t index, TrialResult news);
  void report_notes() const;
  void report_progress();

  FitOptions options_;
  Ranking ranking_;
  SessionSupply supply_;
  nn::Goal goal_ = nn::Goal::minimize;
  std::optional<double> baseline_;
  std::vector<Entry> entries_;
  std::vector<TrialResult> results_;
  Progress progress_;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace covey
