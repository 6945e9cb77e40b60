#pragma once

#include <cstdint>

#include "backend/cpu/simd/lanes.h"

namespace covey::cpu {

/// Writes the transpose of a matrix of `rows` by `columns`. Strides are between rows.
void transpose_lanes(const Lane* from, std::int64_t from_stride, std::int64_t rows,
                     std::int64_t columns, Lane* to, std::int64_t to_stride);

}  // namespace covey::cpu
