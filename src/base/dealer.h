#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

namespace covey {

/// The numbers below a count, for several threads to take. They are cut into lanes, and a thread
/// empties its own before it goes on to the others. So from one kernel to the next it mostly gets
/// the same part of the data, which is still in its cache.
class Dealer {
 public:
  Dealer(std::int64_t count, int threads)
      : count_(count),
        lanes_(
            static_cast<int>(std::clamp<std::int64_t>(count, 1, std::min(threads, kMostLanes)))) {
    for (int lane = 0; lane < lanes_; ++lane)
      next_[lane].number.store(start(lane), std::memory_order_relaxed);
  }

  bool has_any() const {
    for (int lane = 0; lane < lanes_; ++lane) {
      if (next_[lane].number < start(lane + 1)) return true;
    }
    return false;
  }

  template <class Function>
  void take_each(int own_lane, const Function& function) {
    for (int offset = 0; offset < lanes_; ++offset) {
      const int lane = (own_lane + offset) % lanes_;
      const std::int64_t end = start(lane + 1);
      for (std::int64_t number = 0; (number = next_[lane].number++) < end;) function(number);
    }
  }

 private:
  static constexpr int kMostLanes = 8;

  /// On a cache line of its own.
  struct alignas(64) Next {
    std::atomic<std::int64_t> number;
  };

  std::int64_t start(int lane) const { return count_ * lane / lanes_; }

  std::array<Next, kMostLanes> next_;
  std::int64_t count_;
  int lanes_;
};

}  // namespace covey
