#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "base/axis.h"
#include "base/fail.h"
#include "covey/array_ops.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

Shape reduced_shape(const Shape& shape, const Attributes& attributes) {
  const std::vector<std::int64_t> axes = resolve_axes(attributes.list("axes"), shape);
  const bool keep_dims = attributes.flag("keep_dims");
  Shape result;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool reduced = std::ranges::binary_search(axes, axis);
    if (!reduced || keep_dims) result = result.joined({reduced ? 1 : shape[axis]});
  }
  return result;
}

TensorTypes sum_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  return {
      {shared_dtype(inputs, {DType::f32, DType::i32}), reduced_shape(inputs[0].shape, attributes)}};
}

TensorTypes extremum_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  const Shape& shape = inputs[0].shape;
  for (const std::int64_t axis : resolve_axes(attributes.list("axes"), shape)) {
    if (shape[static_cast<int>(axis)] == 0) fail<ShapeError>("axis {} of {} is empty", axis, shape);
  }
  return sum_type(inputs, attributes);
}

TensorTypes argmax_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  attributes.list("axes", 1);
  attributes.flag("smallest");
  return {{DType::i32, extremum_type(inputs, attributes).front().shape}};
}

TensorTypes sum_like_type(std::span<const TensorType> inputs, const Attributes&) {
  require_shape("what is summed", inputs[0].shape, broadcast_shapes(inputs));
  return {{shared_dtype(inputs.first(1), {DType::f32}), inputs[1].shape}};
}

TensorTypes element_count_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  resolve_axes(attributes.list("axes"), inputs[0].shape);
  return {{DType::f32, {}}};
}

Axes axes_of(const Backward& node) {
  const auto axes = resolve_axes(node.attributes.list("axes"), node.inputs[0].shape());
  return {axes.begin(), axes.end()};
}

/// A value shaped like the node's output, with the reduced axes put back so that it broadcasts.
Value with_reduced_axes(const Backward& node, Value value) {
  if (node.attributes.flag("keep_dims") || value.shape().rank() == 0) return value;
  for (const int axis : axes_of(node)) value = expand_dims(value, axis);
  return value;
}

std::vector<Value> sum_gradient(const Backward& node) {
  return {broadcast_like(with_reduced_axes(node, node.gradient), node.inputs[0])};
}

std::vector<Value> extremum_gradient(const Backward& node) {
  const Value chosen =
      cast(equal(node.inputs[0], with_reduced_axes(node, node.output)), DType::f32);
  return {chosen * (with_reduced_axes(node, node.gradient) / sum(chosen, axes_of(node), true))};
}

std::vector<Value> sum_like_gradient(const Backward& node) {
  return {broadcast_like(node.gradient, node.inputs[0])};
}

constexpr auto kReductionOps = std::array{
    OpDefinition{Op::sum, "sum", 1, sum_type, sum_gradient},
    OpDefinition{Op::max, "max", 1, extremum_type, extremum_gradient},
    OpDefinition{Op::min, "min", 1, extremum_type, extremum_gradient},
    OpDefinition{Op::sum_like, "sum_like", 2, sum_like_type, sum_like_gradient, 1},
    OpDefinition{Op::argmax, "argmax", 1, argmax_type},
    OpDefinition{Op::element_count, "element_count", 1, element_count_type, nullptr, 0},
};

Value reduce(Op op, const Value& x, const Axes& axes, bool keep_dims) {
  return add_op(op, {x}, {{"axes", as_list(axes)}, {"keep_dims", {keep_dims}}});
}

Value position_of_extremum(const Value& x, int axis, bool smallest) {
  return add_op(Op::argmax, {as_countable(x)},
                {{"axes", {axis}}, {"keep_dims", {0}}, {"smallest", {smallest}}});
}

}  // namespace

std::span<const OpDefinition> reduction_ops() { return kReductionOps; }

Value sum(const Value& x, const Axes& axes, bool keep_dims) {
  return reduce(Op::sum, as_countable(x), axes, keep_dims);
}

Value max(const Value& x, const Axes& axes, bool keep_dims) {
  return cast(reduce(Op::max, as_countable(x), axes, keep_dims), x.dtype());
}

Value min(const Value& x, const Axes& axes, bool keep_dims) {
  return cast(reduce(Op::min, as_countable(x), axes, keep_dims), x.dtype());
}

Value mean(const Value& x, const Axes& axes, bool keep_dims) {
  const Value total = sum(cast(x, DType::f32), axes, keep_dims);
  return total / element_count(x, axes);
}

Value variance(const Value& x, const Axes& axes, bool keep_dims) {
  const Value numbers = cast(x, DType::f32);
  return mean(square(numbers - mean(numbers, axes, true)), axes, keep_dims);
}

Value root_of_squares(const Value& squares) {
  const Value is_zero = equal(squares, 0);
  return select(is_zero, 0, sqrt(select(is_zero, 1, squares)));
}

Value logsumexp(const Value& x, const Axes& axes, bool keep_dims) {
  const Value largest = stop_gradient(max(x, axes, true));
  const Value shift = select(abs(largest) < std::numeric_limits<double>::infinity(), largest, 0);
  // The second sum only drops the axes that were kept.
  const Value kept = log(sum(exp(x - shift), axes, true)) + shift;
  return keep_dims ? kept : sum(kept, axes);
}

Value argmax(const Value& x, int axis) { return position_of_extremum(x, axis, false); }
Value argmin(const Value& x, int axis) { return position_of_extremum(x, axis, true); }

Value element_count(const Value& x, const Axes& axes) {
  return add_op(Op::element_count, {x}, {{"axes", as_list(axes)}});
}

Value sum_like(const Value& x, const Value& like) {
  if (x.shape().is_known() && x.shape() == like.shape()) return x;
  return add_op(Op::sum_like, {x, like});
}

Axes leading_axes(const Value& x) {
  Axes axes(resolve_axis(-1, x.shape()));
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace covey
