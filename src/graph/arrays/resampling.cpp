#include "graph/arrays/resampling.h"

#include <cmath>

#include "base/bounds.h"
#include "base/fail.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/window.h"

namespace covey {
namespace {

Value filter_weight(const Value& distance, const Resampling& how) {
  if (how.interpolation == Interpolation::bilinear) return relu(1 - distance);
  const double a = how.cubic_slope;
  const Value near = ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  const Value far = ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a;
  return select(distance <= 1, near, select(distance < 2, far, 0));
}

Value source_coordinates(const Graph& graph, const Size& from, const Size& to,
                         const ResizeOptions& options) {
  const Value steps = cast(arange(graph, to), DType::f32);
  const auto ratio = [&](const Size& a, const Size& b) { return size_as_value(graph, a) / b; };
  if (options.align_corners) return steps * ratio(from - 1, maximum(to - 1, 1));
  if (options.interpolation == Interpolation::nearest) return steps * ratio(from, to);
  return (steps + 0.5) * ratio(from, to) - 0.5;
}

}  // namespace

Value resample(const Value& x, int axis, const Value& coordinates, const Resampling& how) {
  const Size last = Size(x, axis) - 1;
  const auto entries_at = [&](const Value& places) {
    return gather_in_range(x, clip(cast(places, DType::i32), 0, last), axis);
  };
  const Value before = floor(coordinates);
  if (how.interpolation == Interpolation::nearest) return entries_at(before);

  const auto along_axis = [&](Value weights) {
    for (int i = axis + 1; i < x.shape().rank(); ++i) weights = expand_dims(weights, -1);
    return weights;
  };
  const auto reach = static_cast<int>(
      std::ceil(how.stretch * (how.interpolation == Interpolation::bilinear ? 1 : 2)));
  Value total;
  Value total_weight;
  for (int offset = 1 - reach; offset <= reach; ++offset) {
    const Value places = before + offset;
    Value weight = filter_weight(abs(coordinates - places) / how.stretch, how);
    if (how.excludes_outside) weight = weight * (places >= 0) * (places <= last);
    const Value term = entries_at(places) * along_axis(weight);
    total = total.empty() ? term : total + term;
    total_weight = total_weight.empty() ? weight : total_weight + weight;
  }
  return how.excludes_outside || how.stretch != 1 ? total / along_axis(total_weight) : total;
}

Value resize(const Value& x, const Size& height, const Size& width, const ResizeOptions& options) {
  return at_place("resize", [&] {
    require_images(x.shape());
    if (options.align_corners && options.interpolation == Interpolation::nearest)
      fail<ArgumentError>("align_corners needs an interpolation other than nearest");
    Value resized = x;
    for (const auto& [axis, size] : {std::pair(2, width), std::pair(1, height)}) {
      if (size.known()) kCount.check("a size", *size.known());
      if (size.known() == x.shape()[axis]) continue;
      resized = resample(resized, axis, source_coordinates(x.graph(), Size(x, axis), size, options),
                         {options.interpolation});
    }
    return resized;
  });
}

}  // namespace covey
