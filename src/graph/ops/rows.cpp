// Fused ops that take each row of the last axis in one go, while it is in cache. Their gradients
// work out again what they need of a row, so nothing is kept between the passes.

#include <array>

#include "base/fail.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

void require_rows(const Shape& shape) {
  if (shape.rank() == 0 || shape[-1] < 1)
    fail<ShapeError>("needs a last axis of known size, but was given shape {}", shape);
}

/// The inputs are x, epsilon and, for the gradient, that of the output.
TensorTypes standardize_type(std::span<const TensorType> inputs, const Attributes&) {
  require_rows(inputs[0].shape);
  require_shape("epsilon", inputs[1].shape, {});
  if (inputs.size() > 2) require_shape("the gradient", inputs[2].shape, inputs[0].shape);
  return {{shared_dtype(inputs, {DType::f32}), inputs[0].shape}};
}

Value inverse_deviation_of(const Value& centred, const Operand& epsilon) {
  return 1 / sqrt(mean(square(centred), {-1}, true) + epsilon);
}

Value composed_standardize(const Value& x, const Operand& epsilon) {
  const Value centred = x - mean(x, {-1}, true);
  return centred * inverse_deviation_of(centred, epsilon);
}

std::vector<Value> standardize_parts(const std::vector<Value>& inputs, const Attributes&) {
  return {composed_standardize(inputs[0], inputs[1])};
}

std::vector<Value> standardize_gradient(const Backward& node) {
  return {add_op(Op::standardize_gradient, {node.inputs[0], node.inputs[1], node.gradient})};
}

std::vector<Value> standardize_gradient_parts(const std::vector<Value>& inputs, const Attributes&) {
  const Value& gradient = inputs[2];
  const Value centred = inputs[0] - mean(inputs[0], {-1}, true);
  const Value scale = inverse_deviation_of(centred, inputs[1]);
  const Value y = centred * scale;
  const Value through_variance = y * mean(gradient * y, {-1}, true);
  return {(gradient - mean(gradient, {-1}, true) - through_variance) * scale};
}

/// The inputs are the logits and the labels.
TensorTypes label_loss_type(std::span<const TensorType> inputs, const Attributes&) {
  const Shape& logits = inputs[0].shape;
  require_rows(logits);
  const Shape rows = logits.slice(0, logits.rank() - 1);
  shared_dtype(inputs.subspan(1, 1), {DType::i32});
  require_shape("the labels", inputs[1].shape, rows);
  return {{shared_dtype(inputs.first(1), {DType::f32}), rows}};
}

TensorTypes label_loss_gradient_type(std::span<const TensorType> inputs,
                                     const Attributes& attributes) {
  shared_dtype(inputs.last(1), {DType::f32});
  require_shape("the gradient", inputs[2].shape, label_loss_type(inputs, attributes)[0].shape);
  return {inputs[0]};
}

std::vector<Value> label_loss_parts(const std::vector<Value>& inputs, const Attributes&) {
  const Value is_label = one_hot(inputs[1], inputs[0].shape()[-1], DType::boolean);
  return {-sum(select(is_label, log_softmax(inputs[0]), 0), {-1})};
}

std::vector<Value> label_loss_gradient(const Backward& node) {
  return {add_op(Op::label_loss_gradient, {node.inputs[0], node.inputs[1], node.gradient})};
}

std::vector<Value> label_loss_gradient_parts(const std::vector<Value>& inputs, const Attributes&) {
  const Value wanted = one_hot(inputs[1], inputs[0].shape()[-1]);
  const Value error = softmax(inputs[0]) - wanted;
  return {error * expand_dims(inputs[2], -1)};
}

constexpr auto kRowOps = std::array{
    OpDefinition{Op::standardize, "standardize", 2, standardize_type, standardize_gradient,
                 OpDefinition::kAll, standardize_parts},
    OpDefinition{Op::standardize_gradient, "standardize_gradient", 3, standardize_type, nullptr,
                 OpDefinition::kAll, standardize_gradient_parts},
    OpDefinition{Op::label_loss, "label_loss", 2, label_loss_type, label_loss_gradient,
                 OpDefinition::kAll, label_loss_parts},
    OpDefinition{Op::label_loss_gradient, "label_loss_gradient", 3, label_loss_gradient_type,
                 nullptr, OpDefinition::kAll, label_loss_gradient_parts},
};

}  // namespace

std::span<const OpDefinition> row_ops() { return kRowOps; }

Value standardize(const Value& x, double epsilon) {
  if (GraphState::of(x).building().composes) return composed_standardize(x, epsilon);
  return add_op(Op::standardize, {x, x.graph().constant(epsilon)});
}

Value label_loss(const Value& logits, const Value& labels) {
  return add_op(Op::label_loss, {logits, labels});
}

}  // namespace covey
