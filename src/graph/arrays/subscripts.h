#pragma once

#include "covey/array_ops.h"

namespace covey {

/// Python's slice of one axis, with any step and with bounds that may be open.
Value slice_axis(const Value& x, int axis, const Slice& range);

/// `i32` positions in an axis of that `length`, with negative ones counted from its end. Constant
/// ones are checked now, if the length is known; and then `in_range` is true.
struct Positions {
  Value value;
  bool in_range;
};
Positions from_front(const Value& positions, const Size& length);

}  // namespace covey
