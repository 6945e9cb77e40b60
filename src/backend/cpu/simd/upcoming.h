#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace covey::cpu {

inline constexpr std::int64_t kLineBytes = 64;

/// Asks for memory to be brought into the L1 cache, without waiting for it.
inline void fetch_bytes(const void* first, std::int64_t bytes) {
  for (std::int64_t done = 0; done < bytes; done += kLineBytes)
    __builtin_prefetch(static_cast<const char*>(first) + done);
  asm volatile("");  // Or GCC finds that the caller does nothing, and drops the call.
}

/// What a loop fetches into the L2 cache: at each step, the lines at `first`, which then moves on.
struct Fetch {
  const char* first;
  std::int64_t stride;
};

/// Memory that will be needed right after a product, and is fetched while that is computed.
class Upcoming {
 public:
  struct Array {
    const char* first;
    std::int64_t bytes;
  };

  /// Arrays beyond the first few are left out.
  void add(const void* first, std::int64_t bytes) {
    const auto* start = static_cast<const char*>(first);
    for (std::size_t i = 0; i < count_; ++i) {
      if (arrays_[i].first == start) return;
    }
    if (bytes > 0 && count_ < arrays_.size()) arrays_[count_++] = {start, bytes};
  }

  /// For a loop of so many `steps`, each of which fetches `bytes`.
  Fetch take(std::int64_t steps, std::int64_t bytes) {
    if (done_ == count_) return {reinterpret_cast<const char*>(this), 0};
    const Fetch fetch{arrays_[done_].first + offset_, bytes};
    offset_ += steps * bytes;
    if (offset_ >= arrays_[done_].bytes) {
      ++done_;
      offset_ = 0;
    }
    return fetch;
  }

  std::span<const Array> arrays() const { return std::span(arrays_).first(count_); }

 private:
  std::array<Array, 8> arrays_{};
  std::size_t count_ = 0;
  std::size_t done_ = 0;
  std::int64_t offset_ = 0;
};

}  // namespace covey::cpu
