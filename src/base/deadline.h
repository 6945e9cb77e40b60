#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>

#include "covey/waiting.h"

namespace covey {

/// One call's `WaitOptions`, from the moment at which it began. By default, no limits.
class Deadline {
 public:
  Deadline() = default;

  /// Throws at once if a stop has been requested. What `options` leave out is taken from
  /// `defaults`, and both stop tokens count.
  explicit Deadline(WaitOptions options, const WaitOptions& defaults = {});

  const std::stop_token& stop() const { return options_.stop; }

  /// Returns once `is_ready()`. `what` ends the sentence "while waiting for ...". However this
  /// ends, `lock` is held.
  template <class Condition>
  void wait(std::unique_lock<std::mutex>& lock, std::condition_variable_any& changed,
            std::string_view what, const Condition& is_ready) const {
    if (!is_ready()) block(lock, changed, what, std::cref(is_ready));
  }

  /// The same for what nothing announces. One that `is_eager` stays on its core for a while, and
  /// then looks often.
  void poll(std::string_view what, bool is_eager, const std::function<bool()>& is_ready) const;

 private:
  using Clock = std::chrono::steady_clock;

  void require_time(std::string_view what) const;
  void block(std::unique_lock<std::mutex>& lock, std::condition_variable_any& changed,
             std::string_view what, const std::function<bool()>& is_ready) const;

  class EitherStop;

  WaitOptions options_;
  std::shared_ptr<EitherStop> either_stop_;
  Clock::time_point end_ = Clock::time_point::max();
};

}  // namespace covey
