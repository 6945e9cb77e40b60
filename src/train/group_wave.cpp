#include "train/group_wave.h"

#include <algorithm>

namespace covey {

GroupWave::GroupWave(const BuiltTrial& trial, const Model& common,
                     std::vector<const GroupSamples*> due, double memory_bytes, Keep keep,
                     const std::stop_token& token)
    : start_(trial, common),
      due_(std::move(due)),
      keep_(std::move(keep)),
      pass_on_stop_(token, [this] { stop_.request_stop(); }) {
  // What they start from takes as much as one of them holds.
  const double fitting = (memory_bytes - trial.held_bytes) / (trial.held_bytes + trial.step_bytes);
  const auto count =
      static_cast<std::size_t>(std::clamp<double>(fitting, 1, trial.supply.pool.workers()));
  while (trainers_.size() < std::min(count, due_.size())) trainers_.emplace_back(start_);
  tasks_ = trainers_.size();
  for (GroupTrainer& trainer : trainers_) submit(trainer);
}

GroupWave::~GroupWave() {
  stop_.request_stop();
  account_->hurry();
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [&] { return tasks_ == 0; });
}

bool GroupWave::wait(std::chrono::milliseconds time) {
  std::unique_lock lock(mutex_);
  if (!ended_.wait_for(lock, time, [&] { return tasks_ == 0; })) return false;
  if (error_) std::rethrow_exception(error_);
  return true;
}

void GroupWave::submit(GroupTrainer& trainer) {
  start_.trial.supply.pool.state().submit(account_, [this, &trainer] { advance(trainer); });
}

void GroupWave::advance(GroupTrainer& trainer) {
  constexpr std::chrono::milliseconds kStretch{40};
  const auto deadline = std::chrono::steady_clock::now() + kStretch;
  std::exception_ptr error;
  try {
    for (std::size_t place = next_++; place < due_.size(); place = next_++) {
      const std::optional<std::string> record = trainer.train(*due_[place], stop_.get_token());
      if (!record) break;
      const std::scoped_lock lock(mutex_);
      keep_(*record);
      samples_ += std::ssize(due_[place]->train) * start_.graph.per->epochs;
      if (std::chrono::steady_clock::now() > deadline) return submit(trainer);
    }
  } catch (...) {
    error = std::current_exception();
    stop_.request_stop();
  }
  const std::scoped_lock lock(mutex_);
  if (!error_) error_ = std::move(error);
  if (--tasks_ == 0) ended_.notify_all();
}

}  // namespace covey
