#pragma once

#include "base/options.h"
#include "covey/array_ops.h"

namespace covey {

constexpr Names<Interpolation, 3> choices_of(Of<Interpolation>) {
  return {{{"bilinear", Interpolation::bilinear},
           {"bicubic", Interpolation::bicubic},
           {"nearest", Interpolation::nearest}}};
}

struct Resampling {
  /// `nearest` takes the entry at or before each coordinate.
  Interpolation interpolation;
  /// Keys' parameter of the cubic.
  double cubic_slope = -0.75;
  /// How many times as wide as usual the filter is, against aliasing.
  double stretch = 1;
  /// Whether entries beyond the ends are left out, rather than taken to repeat the ends.
  bool excludes_outside = false;
};

/// The values of `x` at the `f32` `coordinates` along `axis`, where its entries are at 0, 1, ...
Value resample(const Value& x, int axis, const Value& coordinates, const Resampling& how);

}  // namespace covey
