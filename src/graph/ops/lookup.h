#pragma once

#include <cstdint>
#include <span>

namespace covey {

/// Writes the positions of `keys` in rising order of the keys. Two equal ones are a `DataError`.
void sort_keys(std::span<const std::int32_t> keys, std::span<std::int32_t> order);

}  // namespace covey
