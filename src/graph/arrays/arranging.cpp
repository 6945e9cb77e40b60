// Joining, cutting, repeating and reversing.

#include <numeric>

#include "base/axis.h"
#include "base/bounds.h"
#include "base/fail.h"
#include "covey/array_ops.h"
#include "graph/arrays/subscripts.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"

namespace covey {

Value stack(const std::vector<Value>& values, int axis) {
  return at_place("stack", [&] {
    if (values.empty()) fail<ArgumentError>("needs one value at least");
    std::vector<Value> parts;
    for (const Value& value : values) {
      require_shape("one of the values", value.shape(), values[0].shape());
      parts.push_back(expand_dims(value, axis));
    }
    return concat(parts, axis);
  });
}

std::vector<Value> split(const Value& x, std::int64_t parts, int axis) {
  return at_place("split", [&] {
    kCount.check("the number of parts", parts);
    const int own = resolve_axis(axis, x.shape());
    const Size length = Size(x, own) / parts;
    if (length.known() && x.shape()[own] % parts != 0)
      fail<ShapeError>("axis {} of shape {} does not make {} equal parts", axis, x.shape(), parts);
    // For an open axis, the reshape ends a run in which the parts would not be equal.
    Sizes sizes = sizes_of(x);
    sizes[own] = length * parts;
    const Value whole = length.known() ? x : reshape(x, sizes);
    std::vector<Value> found;
    for (std::int64_t part = 0; part < parts; ++part)
      found.push_back(slice_axis(whole, own, {length * part, length * (part + 1)}));
    return found;
  });
}

std::vector<Value> split_at(const Value& x, const Sizes& positions, int axis) {
  return at_place("split", [&] {
    std::vector<Value> found;
    std::optional<Size> start;
    for (const Size& stop : positions) {
      found.push_back(slice_axis(x, axis, {start, stop}));
      start = stop;
    }
    found.push_back(slice_axis(x, axis, {start}));
    return found;
  });
}

Value tile(const Value& x, const Sizes& repeats) {
  return at_place("tile", [&] {
    Value tiled = x;
    while (tiled.shape().rank() < std::ssize(repeats)) tiled = expand_dims(tiled, 0);
    int axis = tiled.shape().rank() - static_cast<int>(repeats.size());
    for (const Size& count : repeats) {
      if (count.known()) kCountOrZero.check("a number of repeats", *count.known());
      if (count.known() != 1) {
        Sizes sizes = sizes_of(tiled);
        sizes.insert(sizes.begin() + axis, count);
        tiled = merge_axes(broadcast_to(expand_dims(tiled, axis), sizes), axis, axis + 2);
      }
      ++axis;
    }
    return tiled;
  });
}

Value swapaxes(const Value& x, int first, int second) {
  Axes axes(x.shape().rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes[resolve_axis(first, x.shape())], axes[resolve_axis(second, x.shape())]);
  return transpose(x, axes);
}

Value flip(const Value& x, const Axes& axes) {
  return at_place("flip", [&] {
    Value flipped = x;
    for (const std::int64_t each : resolve_axes(as_list(axes), x.shape())) {
      const auto axis = static_cast<int>(each);
      flipped = gather_in_range(flipped, arange(x.graph(), Size(x, axis) - 1, -1, -1), axis);
    }
    return flipped;
  });
}

}  // namespace covey
