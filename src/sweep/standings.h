#pragma once

#include <chrono>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "sweep/rank_status.h"

namespace covey {

/// How all trials of a sweep stand, by what its processes have said. They all keep the same.
class Standings {
 public:
  detail::Outcome outcome;

  /// Adds the trials of `more`, and expects that many `later` ones like them.
  void add(detail::Outcome more, std::size_t later = 0);

  /// Returns whether the trial has finished an epoch or has ended since it was last heard of.
  bool record(TrialUpdate update);

  void prune(std::size_t trial);

  /// As in `TrialUpdate`.
  bool awaits_groups(std::size_t trial) const { return awaiting_.contains(trial); }

  /// Whether any trial has finished an epoch or has ended since the last call.
  bool take_change() { return std::exchange(has_changed_, false); }

  /// Says how many samples an unfinished trial is likely to train on in all.
  void expect(std::size_t trial, std::int64_t samples) { expected_samples_[trial] = samples; }

  /// Starts the clock. Samples so far no longer count for the speed.
  void start();
  double seconds() const;

  Progress progress(const RankStatus& latest) const;

 private:
  std::set<std::size_t> awaiting_;
  std::vector<std::int64_t> samples_;
  std::vector<std::int64_t> expected_samples_;
  std::size_t later_trials_ = 0;
  std::int64_t earlier_samples_ = 0;
  std::optional<double> best_;
  bool has_changed_ = true;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// The most trials that a `Progress` lists.
inline constexpr std::size_t kMostListedTrials = 100;

}  // namespace covey
