#pragma once

// ONNX has the channels of images first, and Covey's kernels have them last. So an imported value
// keeps whatever order of axes it was computed in, and is transposed only for an op that minds.

#include "covey/ops.h"

namespace covey::onnx {

struct Laid {
  /// The file's axis i is `value`'s axis `order[i]`.
  Laid(Value given, Axes axes) : value(std::move(given)), order(std::move(axes)) {}
  /// In the file's own order.
  Laid(const Value& given);

  /// As the file has it.
  Shape shape() const;

  /// `value`'s axis for one of the file's, which may count from the end.
  int axis(std::int64_t of_file) const;

  /// The value in another order, which may have more axes: those that broadcasting would add.
  Value in_order(const Axes& wanted) const;
  Value plain() const;

  Value value;
  Axes order;
};

Axes plain_order(int rank);

/// The order in which the file's second axis comes last.
Axes channels_last(int rank);

}  // namespace covey::onnx
