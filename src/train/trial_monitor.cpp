#include "train/trial_monitor.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"

namespace covey {

TrialMonitor::TrialMonitor(const BuiltTrial& trial, std::int64_t last_epoch)
    : metric_(trial.graph.ranking.full_name()), last_epoch_(last_epoch) {
  result_.index = progress_.index = trial.index;
  progress_.epochs = trial.graph.epochs;
  progress_.total_samples = trial.graph.epochs * trial.train_size();
}

void TrialMonitor::add_loss(double loss) {
  constexpr double kWeightOfLatest = 0.02;
  recent_loss_ = std::lerp(recent_loss_.value_or(loss), loss, kWeightOfLatest);
}

void TrialMonitor::publish(const Checkpoint& now, Status status, const std::exception_ptr& error,
                           const std::optional<Model>& best) {
  const std::scoped_lock lock(mutex_);
  progress_.epoch = std::min(std::ssize(now.history) + 1, last_epoch_);
  progress_.samples = now.samples;
  progress_.loss = recent_loss_;
  result_.status = status;
  if (error) {
    result_.exception = error;
    result_.error = message_of(error);
  }
  if (result_.history.size() == now.history.size() || !best) return;
  result_.history.insert(result_.history.end(), now.history.begin() + std::ssize(result_.history),
                         now.history.end());
  result_.best_epoch = now.best_epoch;
  result_.metrics = now.history[now.best_epoch - 1].metrics;
  result_.trained = [model = *best] { return model; };
  progress_.score = now.history.back().metrics.at(metric_);
}

TrialResult TrialMonitor::result() const {
  const std::scoped_lock lock(mutex_);
  return result_;
}

TrialProgress TrialMonitor::progress() const {
  const std::scoped_lock lock(mutex_);
  return progress_;
}

}  // namespace covey
