// Ops that copy elements to other places.

#include <algorithm>
#include <array>

#include "base/axis.h"
#include "base/bounds.h"
#include "base/fail.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"
#include "graph/ops/slice_range.h"

namespace covey {
namespace {

TensorTypes transpose_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  const Shape& shape = inputs[0].shape;
  const std::vector<std::int64_t>& axes = attributes.list("axes", shape.rank());
  resolve_axes(axes, shape);
  Shape result;
  for (const std::int64_t axis : axes) result = result.joined({shape[resolve_axis(axis, shape)]});
  return {{inputs[0].dtype, result}};
}

std::vector<Value> transpose_gradient(const Backward& node) {
  const std::vector<std::int64_t>& axes = node.attributes.list("axes");
  Axes inverse(axes.size());
  for (int i = 0; i < std::ssize(axes); ++i)
    inverse[resolve_axis(axes[i], node.output.shape())] = i;
  return {transpose(node.gradient, inverse)};
}

TensorTypes slice_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  const SliceRange range = resolve_slice(attributes, inputs[0].shape);
  return {{inputs[0].dtype, inputs[0].shape.with(range.axis, range.count)}};
}

std::vector<Value> slice_gradient(const Backward& node) {
  return {add_op(Op::slice_gradient, {node.gradient, node.inputs[0]}, node.attributes)};
}

/// The inputs are a slice's gradient and the value that it was cut from.
TensorTypes slice_gradient_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  require_shape("the gradient", inputs[0].shape, slice_type(inputs.last(1), attributes)[0].shape);
  return {{inputs[0].dtype, inputs[1].shape}};
}

std::vector<Value> slice_gradient_gradient(const Backward& node) {
  return {add_op(Op::slice, {node.gradient}, node.attributes)};
}

TensorTypes concat_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  const DType dtype = shared_dtype(inputs);
  Shape result = inputs[0].shape;
  const int axis = resolve_axis(attributes.integer("axis"), result);
  for (const TensorType& input : inputs.subspan(1)) {
    if (!compatible(input.shape, result.with(axis, kAny))) {
      fail<ShapeError>("shapes {} and {} must be equal but for axis {}", inputs[0].shape,
                       input.shape, axis);
    }
    const bool open = result[axis] == kAny || input.shape[axis] == kAny;
    result = result.with(axis, open ? kAny : result[axis] + input.shape[axis]);
    for (int other = 0; other < result.rank(); ++other) {
      if (other != axis) result = result.with(other, known_size(result[other], input.shape[other]));
    }
  }
  return {{dtype, result}};
}

std::vector<Value> concat_gradient(const Backward& node) {
  std::vector<Value> inputs = {node.gradient};
  inputs.insert(inputs.end(), node.inputs.begin(), node.inputs.end());
  return add_node(Op::concat_gradient, inputs, node.attributes);
}

/// The inputs are a concat's gradient and its parts. There is an output for each part.
TensorTypes concat_gradient_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  const auto parts = inputs.subspan(1);
  shared_dtype(inputs);
  require_shape("the gradient", inputs[0].shape,
                infer_types(Op::concat, parts, attributes)[0].shape);
  return {parts.begin(), parts.end()};
}

/// The second input is the scalar to pad with.
TensorTypes pad_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  Shape shape = inputs[0].shape;
  require_shape("the value to pad with", inputs[1].shape, {});
  const std::vector<std::int64_t>& before = attributes.list("before", shape.rank());
  const std::vector<std::int64_t>& after = attributes.list("after", shape.rank());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    kCountOrZero.check("a width", before[axis]);
    kCountOrZero.check("a width", after[axis]);
    if (shape[axis] != kAny) shape = shape.with(axis, before[axis] + shape[axis] + after[axis]);
  }
  return {{shared_dtype(inputs), shape}};
}

std::vector<Value> pad_gradient(const Backward& node) {
  Value inner = node.gradient;
  for (int axis = 0; axis < inner.shape().rank(); ++axis) {
    const std::int64_t before = node.attributes.list("before")[axis];
    const std::int64_t after = node.attributes.list("after")[axis];
    if (before + after > 0) inner = slice(inner, axis, before, after > 0 ? -after : kEnd);
  }
  return {inner};
}

constexpr int kVariadic = OpDefinition::kVariadic;

constexpr auto kMovementOps = std::array{
    OpDefinition{Op::transpose, "transpose", 1, transpose_type, transpose_gradient},
    OpDefinition{Op::slice, "slice", 1, slice_type, slice_gradient},
    OpDefinition{Op::slice_gradient, "slice_gradient", 2, slice_gradient_type,
                 slice_gradient_gradient, 1},
    OpDefinition{Op::concat, "concat", kVariadic, concat_type, concat_gradient},
    OpDefinition{Op::concat_gradient, "concat_gradient", kVariadic, concat_gradient_type, nullptr,
                 1},
    OpDefinition{Op::pad, "pad", 2, pad_type, pad_gradient},
};

}  // namespace

std::span<const OpDefinition> movement_ops() { return kMovementOps; }

SliceRange resolve_slice(const Attributes& attributes, const Shape& whole) {
  const int axis = resolve_axis(attributes.integer("axis"), whole);
  const std::int64_t step = attributes.integer("step");
  kCount.check("step", step);
  const std::int64_t size = whole[axis];
  if (size == kAny) return {axis, 0, step, kAny};
  const auto position = [&](std::string_view name) {
    const std::int64_t index = attributes.integer(name);
    return std::clamp<std::int64_t>(index < 0 ? index + size : index, 0, size);
  };
  const std::int64_t start = position("start");
  return {axis, start, step, (std::max(position("stop"), start) - start + step - 1) / step};
}

Value transpose(const Value& x, const Axes& axes) {
  std::vector<std::int64_t> order = as_list(axes);
  for (int axis = axes.empty() ? x.shape().rank() : 0; axis > 0; --axis) order.push_back(axis - 1);
  return add_op(Op::transpose, {x}, {{"axes", std::move(order)}});
}

Value move_axis(const Value& x, int from, int to) {
  const int source = resolve_axis(from, x.shape());
  const int target = resolve_axis(to, x.shape());
  if (source == target) return x;
  Axes axes;
  for (int axis = 0; axis < x.shape().rank(); ++axis) {
    if (axis != source) axes.push_back(axis);
  }
  axes.insert(axes.begin() + target, source);
  return transpose(x, axes);
}

Value slice(const Value& x, int axis, std::int64_t start, std::int64_t stop, std::int64_t step) {
  return add_op(Op::slice, {x},
                {{"axis", {axis}}, {"start", {start}}, {"stop", {stop}}, {"step", {step}}});
}

Value concat(const std::vector<Value>& values, int axis) {
  return add_op(Op::concat, values, {{"axis", {axis}}});
}

Value pad(const Value& x, const std::vector<std::pair<std::int64_t, std::int64_t>>& widths,
          double value) {
  if (std::ssize(widths) != x.shape().rank()) {
    fail<ShapeError>("pad: shape {} needs a pair of widths for each axis, but was given {}",
                     x.shape(), widths.size());
  }
  std::vector<std::int64_t> before;
  std::vector<std::int64_t> after;
  for (const auto& [first, second] : widths) {
    before.push_back(first);
    after.push_back(second);
  }
  return add_op(Op::pad, as_values(x, value), {{"before", before}, {"after", after}});
}

}  // namespace covey
