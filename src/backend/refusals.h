#pragma once

// The `DataError`s that kernels end with, in the same words on every device.

#include <cstdint>

#include "covey/shape.h"

namespace covey {

/// `index` stands at `position` among indices of that `shape`, and is not below `limit`.
[[noreturn]] void refuse_index(std::int64_t index, std::int64_t position, const Shape& shape,
                               std::int64_t limit);

[[noreturn]] void refuse_length(std::int64_t length, std::int64_t row, std::int64_t time);

[[noreturn]] void refuse_large_integer(std::int64_t position);

[[noreturn]] void refuse_key(std::int64_t key, std::int64_t position);

}  // namespace covey
