#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

namespace emulator {

/// One card's memory. Each allocation has pages of its own, which nothing may touch but a copy or a
/// running kernel. It is born as NaNs, and lies between two pages that can never be touched.
class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  std::size_t used() const { return used_; }

  std::byte* allocate(std::size_t bytes);

  /// Returns false if no allocation starts there.
  bool free(std::byte* start);

  /// Whether so many bytes from `start` on are within one allocation.
  bool holds(const std::byte* start, std::size_t bytes) const;

  /// One of the two is `on_card`.
  void copy(std::byte* to, const std::byte* from, std::size_t bytes,
            const std::byte* on_card) const;

  /// While kernels run, all of it is open. Closing returns false if one has written into the bytes
  /// between an allocation's end and the next page.
  void open();
  bool close();

 private:
  std::map<std::byte*, std::size_t, std::less<>> allocations_;
  std::size_t used_ = 0;
  bool is_open_ = false;
};

}  // namespace emulator
