// ONNX's ops that make constants, and that reshape, cut and join.

#include <algorithm>
#include <array>

#include "base/axis.h"
#include "base/bounds.h"
#include "base/integers.h"
#include "covey/graph.h"
#include "graph/graph_state.h"
#include "graph/ops/rules.h"
#include "models/onnx/site.h"

namespace covey::onnx {
namespace {

Tensor list_of(const Integers& numbers) { return {{std::ssize(numbers)}, numbers}; }

/// An output that is known without being computed.
Outputs known_as(const Site& site, const Tensor& tensor, bool holds_open_size = false) {
  site.build().entries[site.node().outputs[0]] = {tensor, std::nullopt, holds_open_size};
  return {};
}

Outputs constant(const Site& site) {
  if (const auto* tensor = site.find<Tensor>("value")) return known_as(site, *tensor);
  if (const auto* one = site.find<float>("value_float"))
    return known_as(site, Tensor::scalar(*one));
  if (const auto* one = site.find<std::int64_t>("value_int"))
    return known_as(site, Tensor::scalar(*one));
  if (const auto* list = site.find<Integers>("value_ints")) return known_as(site, list_of(*list));
  if (const auto* list = site.find<std::vector<float>>("value_floats"))
    return known_as(site, {{std::ssize(*list)}, *list});
  refuse("a constant of strings, or a sparse one,");
}

Outputs shape_of(const Site& site) {
  const Shape shape = site.shape(0);
  const auto position = [&](std::string_view attribute, std::int64_t fallback) {
    const std::int64_t given = site.integer(attribute, fallback);
    return std::clamp<std::int64_t>(given < 0 ? given + shape.rank() : given, 0, shape.rank());
  };
  const std::int64_t start = position("start", 0);
  const Integers all = site.sizes(0);
  const Integers sizes(all.begin() + start,
                       all.begin() + std::max(start, position("end", kMaxRank)));
  return known_as(site, list_of(sizes), std::ranges::any_of(sizes, is_open));
}

Outputs filled(const Site& site) {
  const Tensor value = site.get("value", Tensor::scalar(0.0F));
  const Value element =
      site.build().scope.graph().constant(value.item(), graph_dtype(value.dtype()));
  return {broadcast_to(element, Shape(site.integers("", 0).value_or(Integers())))};
}

/// The elements that `sizes` give for a batch of one, without one that is to be inferred.
std::int64_t elements_for_one_sample(Integers sizes) {
  std::erase(sizes, kAny);
  for (std::int64_t& size : sizes) size = is_open(size) ? size - kOpenSize : size;
  return Shape(sizes).size();
}

Outputs reshaped(const Site& site) {
  const Value x = site.plain(0);
  const Integers own = site.sizes(0);
  Integers sizes = site.integers(1);
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    if (sizes[axis] == 0 && site.integer("allowzero", 0) == 0)
      sizes[axis] = own[resolve_axis(axis, x.shape())];
  }
  // A file that was exported for one batch size has that among its constants. While samples lie one
  // after another, the first size is the one that grows with their number.
  const std::int64_t batch = site.build().opened_batch;
  if (batch > 0 && !x.shape().is_known() && std::ranges::none_of(sizes, is_open)) {
    const auto open = static_cast<int>(std::ranges::find(x.shape(), kAny) - x.shape().begin());
    const bool grows = !sizes.empty() && (sizes[0] == kAny || sizes[0] % batch == 0);
    if (x.shape().slice(0, open).size() != 1 || !grows) site.along(x, open);
    if (sizes[0] != kAny) sizes[0] = kOpenSize + sizes[0] / batch;
  }
  const auto inferred = std::ranges::find(sizes, kAny);
  if (inferred != sizes.end() && std::ranges::any_of(sizes, is_open)) {
    *inferred =
        elements_for_one_sample(own) / std::max<std::int64_t>(elements_for_one_sample(sizes), 1);
  }
  std::ranges::replace_if(sizes, is_open, kAny);
  return {reshape(x, Shape(sizes))};
}

Outputs flattened(const Site& site) {
  const Value matrix = as_matrix(site.plain(0), site.integer("axis", 1));
  site.along(matrix, 1);
  return {matrix};
}

Outputs squeezed(const Site& site) {
  const Value x = site.plain(0);
  Integers axes;
  for (int axis = 0; axis < x.shape().rank(); ++axis) {
    if (x.shape()[axis] == 1) axes.push_back(axis);
  }
  const std::optional<Integers> given = site.integers("axes", 1);
  if (given && !given->empty()) axes = resolve_axes(*given, x.shape());
  if (site.build().opened_batch == 1) {
    for (const std::int64_t axis : resolve_axes(given.value_or(Integers()), x.shape()))
      site.along(x, axis);
  }
  return {without_axes(x, axes)};
}

Outputs unsqueezed(const Site& site) {
  Value x = site.plain(0);
  const Integers axes = site.integers("axes", 1).value_or(Integers());
  if (axes.empty()) return {x};
  for (const std::int64_t axis : resolve_axes(axes, x.shape().joined(Shape(Integers(axes.size())))))
    x = expand_dims(x, static_cast<int>(axis));
  return {x};
}

Outputs transposed(const Site& site) {
  const Laid x = site.laid(0);
  Axes order(x.order.rbegin(), x.order.rend());
  if (const auto* axes = site.find<Integers>("perm")) {
    if (axes->size() != order.size()) fail<ShapeError>("perm does not suit shape {}", x.shape());
    resolve_axes(*axes, x.shape());
    std::ranges::transform(*axes, order.begin(), [&](std::int64_t axis) { return x.axis(axis); });
  }
  return {{x.value, order}};
}

/// A size that is open already is not to be repeated.
Outputs expanded(const Site& site) {
  const Value x = site.plain(0);
  Integers sizes = site.integers(1);
  for (int axis = 1; axis <= std::ssize(sizes); ++axis) {
    std::int64_t& size = sizes.end()[-axis];
    if (!is_open(size)) continue;
    if (axis > x.shape().rank() || x.shape()[-axis] != kAny) refuse("repeating to an open size");
    size = 1;
  }
  if (x.shape().is_known()) return {broadcast_to(x, broadcast_shapes(x.shape(), Shape(sizes)))};
  return {select(broadcast_to(x.graph().constant(1, DType::boolean), Shape(sizes)), x, x)};
}

Outputs joined(const Site& site) {
  Axes order;
  const std::vector<Value> values = site.aligned(order);
  const std::int64_t axis = site.integer("axis", 0);
  const Laid all(concat(values, order[resolve_axis(axis, Shape(Integers(order.size())))]), order);
  site.along(all, axis);
  return {all};
}

Outputs split(const Site& site) {
  const Laid x = site.laid(0);
  const int axis = x.axis(site.integer("axis", 0));
  const std::int64_t total = x.value.shape()[axis];
  if (total == kAny) refuse("splitting an open axis");
  const std::size_t parts = site.node().outputs.size();
  Outputs outputs;
  std::int64_t start = 0;
  for (const std::int64_t size :
       site.integers("split", 1).value_or(Integers(parts, divide_up<std::int64_t>(total, parts)))) {
    kCountOrZero.check("split", size);
    outputs.emplace_back(slice(x.value, axis, start, start + size), x.order);
    start += size;
  }
  return outputs;
}

/// The `count` entries of `axis` that `position(i)` picks.
Value picked(const Value& x, int axis, std::int64_t count, const auto& position) {
  Bounds{0, 1 << 24}.check("the length of an axis that is reversed or padded", count);
  Integers positions(count);
  for (std::int64_t i = 0; i < count; ++i) positions[i] = position(i);
  return gather(x, x.graph().constant(list_of(positions)), axis);
}

Value sliced_backwards(const Value& x, int axis, std::int64_t start, std::int64_t end,
                       std::int64_t step) {
  const std::int64_t size = x.shape()[axis];
  if (size <= 0) refuse("reversing an open or empty axis");
  start = std::clamp<std::int64_t>(start < 0 ? start + size : start, 0, size - 1);
  end = std::clamp<std::int64_t>(end < 0 ? end + size : end, -1, size - 1);
  const std::int64_t stride = -std::max(step, -size);
  return picked(x, axis, divide_up(std::max<std::int64_t>(start - end, 0), stride),
                [&](std::int64_t i) { return start - i * stride; });
}

Outputs sliced(const Site& site) {
  Laid x = site.laid(0);
  const Integers starts = site.integers("", 1).value_or(Integers());
  const Integers ends = site.integers("", 2).value_or(Integers());
  const Integers axes =
      site.integers("", 3).value_or(as_list(plain_order(static_cast<int>(starts.size()))));
  const Integers steps = site.integers("", 4).value_or(Integers(starts.size(), 1));
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size())
    fail<DataError>("its starts, ends, axes and steps differ in number");
  for (std::size_t i = 0; i < starts.size(); ++i) {
    if (starts[i] == 0 && steps[i] == 1 && ends[i] >= INT32_MAX) continue;
    const int axis = site.along(x, axes[i]);
    x.value =
        (steps[i] < 0 ? sliced_backwards : slice)(x.value, axis, starts[i], ends[i], steps[i]);
  }
  return {x};
}

Outputs gathered(const Site& site) {
  const Value x = site.plain(0);
  const int axis = site.along(x, site.integer("axis", 0));
  const Value indices = site.plain(1);
  const auto size = static_cast<double>(x.shape()[axis]);
  return {gather(x, size < 0 ? indices : select(indices < 0, indices + size, indices), axis)};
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
    {"Concat", joined, true},
    {"Constant", constant},
    {"ConstantOfShape", filled},
    {"Expand", expanded, true},
    {"Flatten", flattened, true},
    {"Gather", gathered, true},
    {"Pad", padded},
    {"Reshape", reshaped, true},
    {"Shape", shape_of, true},
    {"Slice", sliced, true},
    {"Split", split, true},
    {"Squeeze", squeezed, true},
    {"Transpose", transposed, true},
    {"Unsqueeze", unsqueezed, true},
});

}  // namespace

std::span<const OpImport> movement_ops() { return kMovementOps; }

}  // namespace covey::onnx
