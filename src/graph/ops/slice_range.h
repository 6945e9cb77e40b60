#pragma once

#include <cstdint>

#include "graph/op.h"

namespace covey {

/// The entries that a slice takes, once the size of its axis is known.
struct SliceRange {
  int axis;
  std::int64_t start;
  std::int64_t step;
  std::int64_t count;  ///< `kAny` while the axis is open.
};

SliceRange resolve_slice(const Attributes& attributes, const Shape& whole);

}  // namespace covey
