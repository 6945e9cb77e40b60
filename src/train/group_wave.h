#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "base/workers.h"
#include "train/group_trainer.h"

namespace covey {

/// Trains some groups of one trial on its pool. Each task takes the next group for as long as a
/// stretch lasts, so memory grows with the tasks and not with the groups.
class GroupWave {
 public:
  using Keep = std::function<void(std::string_view record)>;

  /// `keep` gets each group's record, one at a time and on any thread. No more groups train at once
  /// than fit in `memory_bytes`, but one always does.
  GroupWave(const BuiltTrial& trial, const Model& common, std::vector<const GroupSamples*> due,
            double memory_bytes, Keep keep, const std::stop_token& token);
  GroupWave(const GroupWave&) = delete;
  GroupWave& operator=(const GroupWave&) = delete;

  /// Stops it, and waits for that.
  ~GroupWave();

  /// Returns whether it is over, having waited at most so long; and then throws what ended it, if
  /// anything did.
  bool wait(std::chrono::milliseconds time);

  /// The training samples of all epochs of the groups that are over.
  std::int64_t samples() const { return samples_; }

 private:
  void submit(GroupTrainer& trainer);
  void advance(GroupTrainer& trainer);

  const GroupStart start_;
  const std::vector<const GroupSamples*> due_;
  const Keep keep_;
  std::deque<GroupTrainer> trainers_;
  std::shared_ptr<Account> account_ = std::make_shared<Account>();
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> pass_on_stop_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::int64_t> samples_ = 0;

  std::mutex mutex_;
  std::condition_variable ended_;
  std::size_t tasks_ = 0;
  std::exception_ptr error_;
};

}  // namespace covey
