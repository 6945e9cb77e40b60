#pragma once

#include <exception>
#include <mutex>
#include <optional>

#include "covey/results.h"
#include "train/built_trial.h"
#include "train/checkpoint.h"

namespace covey {

/// What other threads may know of a trial while it trains, without waiting for it.
class TrialMonitor {
 public:
  TrialMonitor(const BuiltTrial& trial, std::int64_t last_epoch);

  // For the thread that advances the trial.

  /// Of a step. It shows after the next `publish`.
  void add_loss(double loss);
  void publish(const Checkpoint& now, Status status, const std::exception_ptr& error,
               const std::optional<Model>& best);

  /// For any thread. They lack the settings, and the progress its speed.
  TrialResult result() const;
  TrialProgress progress() const;

 private:
  const std::string metric_;
  const std::int64_t last_epoch_;
  std::optional<double> recent_loss_;

  /// Guards the rest.
  mutable std::mutex mutex_;
  TrialResult result_;
  TrialProgress progress_;
};

}  // namespace covey
