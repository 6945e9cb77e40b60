#pragma once

#include <cstddef>
#include <memory>

namespace covey {

/// A cache line, and the widest vector.
inline constexpr std::size_t kAlignment = 64;

/// Uninitialised memory aligned to `kAlignment`; large blocks are offered huge pages.
std::shared_ptr<std::byte> allocate(std::size_t bytes);

/// For memory that is yet to be filled, which then takes far fewer faults. It is only advice.
void ask_for_huge_pages(void* first, std::size_t bytes);

}  // namespace covey
