#include "cuda_emulator/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace emulator {
namespace {

/// What the driver promises.
constexpr std::size_t kAlignment = 256;
constexpr std::byte kPoison{0xFF};

std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }
std::size_t rounded_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

/// An allocation ends as near the end of its pages as its alignment allows.
std::span<std::byte> pages_of(std::byte* start, std::size_t bytes) {
  const std::size_t length = rounded_up(bytes, page_bytes());
  return {start + rounded_up(bytes, kAlignment) - length, length};
}

void protect(std::byte* start, std::size_t bytes, bool is_open) {
  const std::span<std::byte> pages = pages_of(start, bytes);
  mprotect(pages.data(), pages.size(), is_open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

}  // namespace

std::byte* Memory::allocate(std::size_t bytes) {
  const std::size_t length = rounded_up(bytes, page_bytes());
  void* mapped =
      mmap(nullptr, length + 2 * page_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  std::byte* start =
      static_cast<std::byte*>(mapped) + page_bytes() + length - rounded_up(bytes, kAlignment);
  protect(start, bytes, true);
  std::ranges::fill(pages_of(start, bytes), kPoison);
  protect(start, bytes, false);
  allocations_[start] = bytes;
  used_ += bytes;
  return start;
}

bool Memory::free(std::byte* start) {
  const auto allocation = allocations_.extract(start);
  if (!allocation) return false;
  const std::span<std::byte> pages = pages_of(start, allocation.mapped());
  munmap(pages.data() - page_bytes(), pages.size() + 2 * page_bytes());
  used_ -= allocation.mapped();
  return true;
}

bool Memory::holds(const std::byte* start, std::size_t bytes) const {
  auto found = allocations_.upper_bound(start);
  if (found == allocations_.begin()) return false;
  --found;
  return start + bytes <= found->first + found->second;
}

void Memory::copy(std::byte* to, const std::byte* from, std::size_t bytes,
                  const std::byte* on_card) const {
  const auto [start, size] = *std::prev(allocations_.upper_bound(on_card));
  protect(start, size, true);
  std::memcpy(to, from, bytes);
  protect(start, size, is_open_);
}

void Memory::open() {
  if (is_open_) return;
  is_open_ = true;
  for (const auto& [start, bytes] : allocations_) protect(start, bytes, true);
}

bool Memory::close() {
  if (!is_open_) return true;
  is_open_ = false;
  bool is_intact = true;
  for (const auto& [start, bytes] : allocations_) {
    const std::span slack(start + bytes, rounded_up(bytes, kAlignment) - bytes);
    is_intact = is_intact && std::ranges::count(slack, kPoison) == std::ssize(slack);
    std::ranges::fill(slack, kPoison);
    protect(start, bytes, false);
  }
  return is_intact;
}

}  // namespace emulator
