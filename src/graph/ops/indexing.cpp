// Ops that take positions from a tensor's contents, and so are checked as they run.

#include <array>

#include "base/axis.h"
#include "base/bounds.h"
#include "base/fail.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

void require_indices(const TensorType& indices) {
  if (indices.dtype != DType::i32) {
    fail<ShapeError>("indices must be i32, but are {}; cast them first", indices.dtype);
  }
}

Shape gathered_shape(const Shape& table, const TensorType& indices, const Attributes& attributes) {
  require_indices(indices);
  const int axis = resolve_axis(attributes.integer("axis"), table);
  return table.slice(0, axis).joined(indices.shape).joined(table.slice(axis + 1));
}

TensorTypes gather_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  return {{inputs[0].dtype, gathered_shape(inputs[0].shape, inputs[1], attributes)}};
}

std::vector<Value> gather_gradient(const Backward& node) {
  return {add_op(Op::gather_gradient, {node.gradient, node.inputs[1], node.inputs[0]},
                 node.attributes)};
}

/// The inputs are a gather's gradient, its indices and its table.
TensorTypes gather_gradient_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  require_shape("the gradient", inputs[0].shape,
                gathered_shape(inputs[2].shape, inputs[1], attributes));
  return {{shared_dtype(inputs.first(1), {DType::f32}), inputs[2].shape}};
}

std::vector<Value> gather_gradient_gradient(const Backward& node) {
  return {add_op(Op::gather, {node.gradient, node.inputs[1]}, node.attributes)};
}

/// The inputs are the table, the ids and the rows.
TensorTypes put_rows_type(std::span<const TensorType> inputs, const Attributes&) {
  require_shape("the ids", inputs[1].shape, {kAny});
  require_shape("the rows", inputs[2].shape,
                gathered_shape(inputs[0].shape, inputs[1], {{"axis", {0}}}));
  return {{shared_dtype(std::array{inputs[0], inputs[2]}, {DType::f32}), inputs[0].shape}};
}

/// The op works on the last axis.
TensorTypes take_along_type(std::span<const TensorType> inputs, const Attributes&) {
  require_indices(inputs[1]);
  const Shape& table = inputs[0].shape;
  require_shape("the indices", inputs[1].shape, table.with(-1, kAny));
  return {{inputs[0].dtype, broadcast_shapes(inputs[1].shape, table.with(-1, 1))}};
}

std::vector<Value> take_along_gradient(const Backward& node) {
  return {add_op(Op::take_along_gradient, {node.gradient, node.inputs[1], node.inputs[0]})};
}

/// The inputs are the gradient, the indices and the table.
TensorTypes take_along_gradient_type(std::span<const TensorType> inputs, const Attributes&) {
  require_shape("the gradient", inputs[0].shape,
                take_along_type(std::array{inputs[2], inputs[1]}, {})[0].shape);
  return {{shared_dtype(inputs.first(1), {DType::f32}), inputs[2].shape}};
}

std::vector<Value> take_along_gradient_gradient(const Backward& node) {
  return {take_along_last(node.gradient, node.inputs[1], false)};
}

TensorTypes require_32_bits_type(std::span<const TensorType> inputs, const Attributes&) {
  shared_dtype(inputs.last(1), {DType::boolean});
  require_shape("the condition", inputs[1].shape, inputs[0].shape);
  return {{shared_dtype(inputs.first(1), {DType::i32}), inputs[0].shape}};
}

TensorTypes one_hot_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  require_indices(inputs[0]);
  kCount.check("depth", attributes.integer("depth"));
  return {{DType::boolean, inputs[0].shape.joined({attributes.integer("depth")})}};
}

constexpr auto kIndexingOps = std::array{
    OpDefinition{Op::gather, "gather", 2, gather_type, gather_gradient},
    OpDefinition{Op::gather_gradient, "gather_gradient", 3, gather_gradient_type,
                 gather_gradient_gradient, 2},
    OpDefinition{Op::put_rows, "put_rows", 3, put_rows_type},
    OpDefinition{Op::take_along, "take_along", 2, take_along_type, take_along_gradient},
    OpDefinition{Op::take_along_gradient, "take_along_gradient", 3, take_along_gradient_type,
                 take_along_gradient_gradient, 2},
    OpDefinition{Op::one_hot, "one_hot", 1, one_hot_type},
    OpDefinition{Op::require_32_bits, "require_32_bits", 2, require_32_bits_type},
};

}  // namespace

std::span<const OpDefinition> indexing_ops() { return kIndexingOps; }

Value gather(const Value& x, const Value& indices, int axis) {
  return add_op(Op::gather, {x, indices}, {{"axis", {axis}}});
}

Value gather_places(const Value& table, const Value& places, std::int64_t first) {
  return add_op(Op::gather, {table, places}, {{"axis", {0}}, {"first_place", {first}}});
}

Value gather_in_range(const Value& x, const Value& indices, int axis) {
  return add_op(Op::gather, {x, indices}, {{"axis", {axis}}, {"in_range", {1}}});
}

Value put_rows(const Value& table, const Value& ids, const Value& rows) {
  return add_op(Op::put_rows, {table, ids, rows});
}

Value take_along_last(const Value& x, const Value& indices, bool in_range) {
  return add_op(Op::take_along, {x, indices},
                in_range ? Attributes{{"in_range", {1}}} : Attributes());
}

Value require_32_bits(const Value& x, const Value& fits) {
  return add_op(Op::require_32_bits, {x, fits});
}

Value one_hot(const Value& indices, std::int64_t depth, DType dtype) {
  return cast(add_op(Op::one_hot, {indices}, {{"depth", {depth}}}), dtype);
}

}  // namespace covey
