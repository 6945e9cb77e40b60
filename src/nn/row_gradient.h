#pragma once

#include <optional>

#include "covey/value.h"

namespace covey::nn {

/// The gradient of a table that is only looked up in, as the rows that a batch has touched.
struct RowGradient {
  /// [count], with repeats.
  Value ids;
  /// [count, ...]: the whole gradient of each distinct id once, and zeros in the other rows.
  Value sums;
  /// For each of `ids`, its row of `sums`.
  Value places;
};

/// Nothing if any part of `gradient` comes from something other than a lookup.
std::optional<RowGradient> row_gradient_of(const Value& gradient);

}  // namespace covey::nn
