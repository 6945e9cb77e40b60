#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "sweep/bulletin.h"

namespace covey {

/// How all trials of a sweep stand, by what its processes have said. They all keep the same.
class Standings {
 public:
  detail::Outcome outcome;

  void add(TrialResult result);

  /// Returns whether the trial has finished an epoch or has ended since it was last heard of.
  bool record(News news);

  /// Says how many samples an unfinished trial is likely to train on in all.
  void expect(std::size_t trial, std::int64_t samples) { expected_samples_[trial] = samples; }

  /// Starts the clock. Samples so far no longer count for the speed.
  void start();
  double seconds() const;

  Progress progress(const Bulletin& latest) const;

 private:
  std::vector<std::int64_t> samples_;
  std::vector<std::int64_t> expected_samples_;
  std::int64_t earlier_samples_ = 0;
  std::optional<double> best_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// The most trials that a `Progress` lists.
inline constexpr std::size_t kMostListedTrials = 100;

}  // namespace covey
