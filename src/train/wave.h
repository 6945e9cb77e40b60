#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <set>
#include <stop_token>
#include <vector>

#include "base/workers.h"
#include "train/stepper.h"

namespace covey {

/// Trials that train together, on one feed. Its work is a series of short tasks on a pool: filling
/// a chunk of the feed, or advancing the trial that lags most. No task waits for another, and a
/// worker that gets none helps with the tiles of those that run. On a device that stacks trials,
/// one task at a time advances them all.
class Wave {
 public:
  /// Starts at once. The runners, which have the same data and pool, must outlive the wave. One
  /// that has a team is alone in it.
  Wave(std::vector<TrialRunner*> runners, const std::stop_token& token);
  Wave(const Wave&) = delete;
  Wave& operator=(const Wave&) = delete;

  /// Stops the trials within a step, and waits for that.
  ~Wave();

  struct Report {
    /// The positions of the runners that have finished an epoch, and of those that have ended.
    std::set<std::size_t> advanced;
    std::set<std::size_t> ended;
    /// Trained on in this wave so far.
    std::int64_t samples;
    /// From its start until now, or until it was over.
    double seconds;
    bool is_over;
  };

  /// Waits until the wave is over or `time` has passed, and tells what happened since the last
  /// call.
  Report wait(std::chrono::milliseconds time);

  /// These return when it is over, and when it is over or a step has been taken.
  void wait_for_end(const Deadline& deadline);
  void wait_for_start(const Deadline& deadline);

 private:
  /// A trial by its place in the feed, and its runner's position.
  using Place = std::pair<std::int64_t, std::size_t>;

  void stop();

  // All but `fill` and `advance`, which are the tasks, are called with the lock held.
  void dispatch();
  std::set<Place>::iterator choose_trial();
  bool start_task();
  std::vector<Place> take_due();
  void fill(const data::Feed::Chunk& chunk);
  void advance(const std::vector<Place>& places, std::int64_t limit,
               std::shared_ptr<Stepper> stepper);
  void finish_task();
  double seconds_so_far() const;

  std::vector<TrialRunner*> runners_;
  /// Freed, like the steppers, as soon as the wave is over.
  std::optional<data::Feed> feed_;
  Pool pool_;
  std::shared_ptr<Account> account_ = std::make_shared<Account>();
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> pass_on_stop_;

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();

  std::mutex mutex_;
  std::condition_variable_any changed_;
  int tasks_ = 0;
  double step_bytes_ = 0;
  std::set<Place> waiting_;
  std::set<Place> running_;
  std::vector<std::shared_ptr<Stepper>> idle_steppers_;
  /// A failed read, which fails each trial when it gets that far.
  std::exception_ptr read_error_;
  std::int64_t read_error_at_ = 0;
  Report report_{};
};

}  // namespace covey
