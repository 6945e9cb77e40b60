#include "base/memory.h"

#include <sys/mman.h>

#include <cstdint>
#include <new>

#include "base/integers.h"

namespace covey {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

/// Mapped directly, so that the system has it back as soon as it is freed.
std::shared_ptr<std::byte> allocate_pages(std::size_t bytes) {
  const std::size_t mapped = bytes + kHugePage;
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  std::byte* aligned = static_cast<std::byte*>(start) + (round_up(address, kHugePage) - address);
  ask_for_huge_pages(aligned, bytes);
  return {aligned, [start, mapped](std::byte*) { munmap(start, mapped); }};
}

}  // namespace

void ask_for_huge_pages(void* first, std::size_t bytes) {
  if (std::align(kHugePage, kHugePage, first, bytes) != nullptr)
    madvise(first, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
  if (bytes >= kHugePage) return allocate_pages(bytes);
  return {static_cast<std::byte*>(::operator new(bytes, std::align_val_t{kAlignment})),
          [](std::byte* block) { ::operator delete(block, std::align_val_t{kAlignment}); }};
}

}  // namespace covey
