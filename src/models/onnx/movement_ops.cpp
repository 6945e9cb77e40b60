// ONNX's ops that cut, join, repeat and pad.

#include <algorithm>
#include <array>

#include "base/axis.h"
#include "base/bounds.h"
#include "base/integers.h"
#include "graph/arrays/subscripts.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"
#include "models/onnx/site.h"

namespace covey::onnx {
namespace {

Outputs joined(const Site& site) {
  Axes order;
  const std::vector<Value> values = site.aligned(order, true);
  const std::int64_t axis = site.integer("axis", 0);
  const Laid all(concat(values, order[resolve_axis(axis, Shape(Integers(order.size())))]), order);
  site.along(all, axis);
  return {all};
}

Outputs in_parts(const Site& site) {
  const Laid x = site.laid(0);
  const int axis = site.along(x, site.integer("axis", 0));
  const std::size_t parts = site.node().outputs.size();
  Sizes sizes(parts, (Size(x.value, axis) + (parts - 1)) / parts);
  if (const auto* given = site.find<Integers>("split")) sizes.assign(given->begin(), given->end());
  if (site.has(1)) sizes = site.sizes(1);
  Outputs outputs;
  Size start = 0;
  for (const Size& size : sizes) {
    if (size.known()) kCountOrZero.check("split", *size.known());
    outputs.emplace_back(slice_axis(x.value, axis, {start, start + size}), x.order);
    start = start + size;
  }
  return outputs;
}

Outputs tiled(const Site& site) {
  const Value x = site.plain(0);
  const Sizes repeats = site.sizes(1);
  if (std::ssize(repeats) != x.shape().rank()) fail<DataError>("it needs a number for each axis");
  return {tile(x, repeats)};
}

/// Moves blocks of channels into squares of pixels.
Outputs shuffled_pixels(const Site& site) {
  const Value x = site.laid(0).in_order(channels_last(4));
  const std::int64_t side = site.integer("blocksize", 0);
  kCount.check("blocksize", side);
  Sizes sizes = sizes_of(x);
  const Size channels = sizes[3] / (side * side);
  const bool has_channels_first = site.get<std::string>("mode", "DCR") == "CRD";
  sizes.back() = has_channels_first ? channels : side;
  sizes.insert(sizes.end(), {side, has_channels_first ? side : channels});
  const Value blocks = transpose(
      reshape(x, sizes), has_channels_first ? Axes{0, 1, 4, 2, 5, 3} : Axes{0, 1, 3, 2, 4, 5});
  return {{merge_axes(merge_axes(blocks, 3, 5), 1, 3), channels_last(4)}};
}

Outputs triangle(const Site& site) {
  const Value x = site.plain(0);
  const auto positions = [&](int axis) { return arange(x.graph(), Size(x, site.along(x, axis))); };
  const Value rows = expand_dims(positions(-2), 1);
  const Value above = positions(-1) - rows;
  const Operand diagonal = site.has(1) ? Operand(reshape(site.plain(1), {})) : 0;
  return {select(site.integer("upper", 1) != 0 ? above >= diagonal : above <= diagonal, x, 0)};
}

/// The `count` entries of `axis` that `position(i)` picks.
Value picked(const Value& x, int axis, std::int64_t count, const auto& position) {
  Bounds{0, 1 << 24}.check("the length of an axis that is padded", count);
  Integers positions(count);
  for (std::int64_t i = 0; i < count; ++i) positions[i] = position(i);
  return gather(x, x.graph().constant({{count}, positions}), axis);
}

Outputs sliced(const Site& site) {
  Laid x = site.laid(0);
  const Sizes own = site.sizes_of_axes(0);
  const Sizes starts = site.sizes(1);
  const Sizes ends = site.sizes(2);
  const Integers axes =
      site.integers("", 3).value_or(as_list(plain_order(static_cast<int>(starts.size()))));
  const Integers steps = site.integers("", 4).value_or(Integers(starts.size(), 1));
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size())
    fail<DataError>("its starts, ends, axes and steps differ in number");
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const Size& length = own[resolve_axis(axes[i], x.shape())];
    const bool is_opened = site.build().opened && x.value.shape()[x.axis(axes[i])] == kAny;
    // In a batch of one, 0:1 is more likely the first sample than all of them.
    const std::int64_t all =
        is_opened ? std::max<std::int64_t>(length.known().value(), 2) : INT32_MAX;
    if (starts[i].known() == 0 && steps[i] == 1 && ends[i].known() >= all) continue;
    // Unlike Python, ONNX goes backwards from the first entry if the start is before that.
    const Size start = steps[i] < 0 ? maximum(starts[i], 0 - length) : starts[i];
    x.value = slice_axis(x.value, site.along(x, axes[i]), {start, ends[i], steps[i]});
  }
  return {x};
}

Value pad_axis(const Site& site, const Value& x, int axis, std::int64_t before,
               std::int64_t after) {
  const std::string mode = site.get<std::string>("mode", "constant");
  if (mode == "constant") {
    std::vector<std::pair<std::int64_t, std::int64_t>> widths(x.shape().rank());
    widths[axis] = {before, after};
    return pad(x, widths, site.has(2) ? site.known(2).item() : 0);
  }
  const std::int64_t size = x.shape()[axis];
  if (size <= 0) refuse(fmt::format("padding an open or empty axis by {}", mode));
  if (mode != "edge" && mode != "wrap" && mode != "reflect") refuse("the mode " + mode);
  const std::int64_t period = mode == "wrap" ? size : std::max<std::int64_t>(2 * size - 2, 1);
  return picked(x, axis, before + size + after, [&](std::int64_t i) {
    if (mode == "edge") return std::clamp<std::int64_t>(i - before, 0, size - 1);
    const std::int64_t within = ((i - before) % period + period) % period;
    return within < size ? within : period - within;
  });
}

/// A cut may reach into a constant padding, but what it takes is not repeated by the other modes.
Value pad_or_cut(const Site& site, const Value& x, int axis, std::int64_t before,
                 std::int64_t after) {
  for (const std::int64_t width : {before, after}) Bounds{-1e9, 1e9}.check("a width", width);
  const auto cut = [&](const Value& whole) {
    if (before >= 0 && after >= 0) return whole;
    return slice(whole, axis, std::max<std::int64_t>(-before, 0), after < 0 ? after : kEnd);
  };
  const auto grow = [&](const Value& inner) {
    return pad_axis(site, inner, axis, std::max<std::int64_t>(before, 0),
                    std::max<std::int64_t>(after, 0));
  };
  return site.get<std::string>("mode", "constant") == "constant" ? cut(grow(x)) : grow(cut(x));
}

Outputs padded(const Site& site) {
  Laid x = site.laid(0);
  const Integers widths = site.integers("", 1).value_or(Integers());
  const Integers axes = site.integers("", 3).value_or(as_list(plain_order(x.shape().rank())));
  if (widths.size() != 2 * axes.size()) fail<DataError>("it needs two widths for each axis");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t before = widths[i];
    const std::int64_t after = widths[axes.size() + i];
    if (before == 0 && after == 0) continue;
    x.value = pad_or_cut(site, x.value, site.along(x, axes[i]), before, after);
  }
  return {x};
}

constexpr auto kMovementOps = std::to_array<OpImport>({
    {"Concat", joined, OpDefinition::kAll},
    {"DepthToSpace", shuffled_pixels},
    {"Pad", padded},
    {"Slice", sliced, 1},
    {"Split", in_parts, 1},
    {"Tile", tiled, 1},
    {"Trilu", triangle},
});

}  // namespace

std::span<const OpImport> movement_ops() { return kMovementOps; }

}  // namespace covey::onnx
