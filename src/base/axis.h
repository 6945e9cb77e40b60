#pragma once

#include <array>
#include <cstdint>

#include "covey/shape.h"

namespace covey {

/// `axis` counted from the front. Throws a `ShapeError` if `shape` has no such axis.
int resolve_axis(std::int64_t axis, const Shape& shape);

/// The distance in elements between neighbours along each axis.
using Strides = std::array<std::int64_t, kMaxRank>;

Strides row_major_strides(const Shape& shape);

/// The strides that read an array of `shape` as if it were repeated to fill `target`.
Strides broadcast_strides(const Shape& shape, const Shape& target);

/// The offset, under `strides`, of the element that has the row-major `index` in `shape`.
std::int64_t strided_offset(std::int64_t index, const Shape& shape, const Strides& strides);

/// Whether two shapes can be equal once their open sizes are known.
bool compatible(const Shape& a, const Shape& b);

}  // namespace covey
