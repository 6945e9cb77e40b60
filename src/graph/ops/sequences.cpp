// Ops on [batch, time, ...] whose rows have lengths of their own.

#include <array>

#include "base/axis.h"
#include "base/bounds.h"
#include "base/fail.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/recurrent.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

void require_time_axis(const Shape& shape) {
  if (shape.rank() < 2) fail<ShapeError>("takes [batch, time, ...], but was given shape {}", shape);
}

TensorTypes positions_type(std::span<const TensorType> inputs, const Attributes&) {
  require_time_axis(inputs[0].shape);
  return {{DType::i32, {inputs[0].shape[1]}}};
}

TensorTypes sequence_mask_type(std::span<const TensorType> inputs, const Attributes&) {
  require_time_axis(inputs[1].shape);
  require_lengths(inputs[0], inputs[1].shape);
  return {{DType::boolean, inputs[1].shape.slice(0, 2)}};
}

TensorTypes zero_padding_type(std::span<const TensorType> inputs, const Attributes&) {
  require_time_axis(inputs[0].shape);
  require_lengths(inputs[1], inputs[0].shape);
  return {{shared_dtype(inputs.first(1), {DType::f32}), inputs[0].shape}};
}

std::vector<Value> zero_padding_gradient(const Backward& node) {
  return {zero_padding(node.gradient, node.inputs[1])};
}

std::vector<Value> zero_padding_parts(const std::vector<Value>& inputs, const Attributes&) {
  return {fill_padding(inputs[0], inputs[1])};
}

/// A scalar stands for an operand that is absent.
void require_or_absent(std::string_view what, const TensorType& given, const TensorType& wanted) {
  shared_dtype({&given, 1}, {wanted.dtype});
  if (given.shape.rank() > 0) require_shape(what, given.shape, wanted.shape);
}

/// The steps, the last state, and what the gradient needs of each step, as bytes that only the back
/// end understands.
TensorTypes recurrence_types(const TensorType& x, std::span<const TensorType> weights,
                             const TensorType& lengths, const Attributes& attributes) {
  attributes.flag("reverse");
  const CellWidths widths = widths_of(cell_of(attributes));
  shared_dtype(std::array{x, weights[0], weights[1]}, {DType::f32});
  require_shape("the input", x.shape, {kAny, kAny, kAny});
  require_shape("the recurrent weight", weights[1].shape, {kAny, kAny});
  const std::int64_t units = weights[1].shape[0];
  kCount.check("units", units);
  kCount.check("the number of features", x.shape[2]);
  require_shape("the weight", weights[0].shape, {x.shape[2], widths.gates * units});
  require_shape("the recurrent weight", weights[1].shape, {units, widths.gates * units});
  if (lengths != TensorType{DType::i32, {}}) require_lengths(lengths, x.shape);
  const std::int64_t kept = x.shape[2] + (widths.gates + 2) * units + 3 * kKeptRowSpace;
  return {{DType::f32, x.shape.with(2, units)},
          {DType::f32, {x.shape[0], widths.state, units}},
          {DType::u8, x.shape.with(2, kept).joined({sizeof(float)})}};
}

TensorType bias_type(const TensorType& steps, const Attributes& attributes) {
  return {DType::f32, {widths_of(cell_of(attributes)).biases * steps.shape[2]}};
}

/// The inputs are `RecurrentOperands`.
TensorTypes recurrent_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  TensorTypes outputs = recurrence_types(inputs[0], inputs.subspan(1, 2), inputs[4], attributes);
  shared_dtype(inputs.first(4));
  require_shape("the bias", inputs[3].shape, bias_type(outputs[0], attributes).shape);
  require_or_absent("the initial state", inputs[5], outputs[1]);
  return outputs;
}

/// The inputs are what was kept, both weights, the gradients of the steps and of the last state,
/// the lengths, and x. The outputs are the gradients of x, both weights, the bias and the first
/// state.
TensorTypes recurrent_gradient_type(std::span<const TensorType> inputs,
                                    const Attributes& attributes) {
  const TensorTypes forward =
      recurrence_types(inputs[6], inputs.subspan(1, 2), inputs[5], attributes);
  shared_dtype(inputs.first(1), {DType::u8});
  require_shape("what was kept", inputs[0].shape, forward[2].shape);
  require_or_absent("the steps' gradient", inputs[3], forward[0]);
  require_or_absent("the state's gradient", inputs[4], forward[1]);
  return {inputs[6], inputs[1], inputs[2], bias_type(forward[0], attributes), forward[1]};
}

Value or_absent(const Value& value, const Value& beside, DType dtype = DType::f32) {
  return value.empty() ? beside.graph().constant(0, dtype) : value;
}

std::vector<Value> recurrent_gradient(const Backward& node) {
  const Value& x = node.inputs[0];
  const Value& kept = node.outputs[2];
  const std::vector<Value> parts =
      add_node(Op::recurrent_gradient,
               {kept, node.inputs[1], node.inputs[2], or_absent(node.gradients[0], x),
                or_absent(node.gradients[1], x), node.inputs[4], x},
               node.attributes);
  const bool has_state = node.inputs[5].shape().rank() > 0;
  return {parts[0], parts[1], parts[2], parts[3], {}, has_state ? parts[4] : Value()};
}

constexpr auto kSequenceOps = std::array{
    OpDefinition{Op::positions, "positions", 1, positions_type, nullptr, 0},
    OpDefinition{Op::sequence_mask, "sequence_mask", 2, sequence_mask_type, nullptr, 1},
    OpDefinition{Op::zero_padding, "zero_padding", 2, zero_padding_type, zero_padding_gradient,
                 OpDefinition::kAll, zero_padding_parts},
    // Only "compiler/packing.cpp" adds it.
    OpDefinition{Op::real_steps, "real_steps", 1, nullptr},
    OpDefinition{Op::recurrent, "recurrent", 6, recurrent_type, recurrent_gradient},
    OpDefinition{Op::recurrent_gradient, "recurrent_gradient", 7, recurrent_gradient_type, nullptr,
                 6},
};

}  // namespace

std::span<const OpDefinition> sequence_ops() { return kSequenceOps; }

CellKind cell_of(const Attributes& attributes) {
  Bounds{0, static_cast<double>(CellKind::gru)}.check("cell", attributes.integer("cell"));
  return static_cast<CellKind>(attributes.integer("cell"));
}

RecurrentOutputs recurrent(CellKind cell, const RecurrentOperands& operands, bool reverse) {
  const auto& [x, weight, recurrent_weight, bias, lengths, state] = operands;
  if (!lengths.empty()) require_lengths(edge_of(lengths).type(), x.shape());
  const std::vector<Value> outputs = add_node(
      Op::recurrent,
      {x, weight, recurrent_weight, bias, or_absent(lengths, x, DType::i32), or_absent(state, x)},
      {{"cell", {static_cast<std::int64_t>(cell)}}, {"reverse", {reverse}}});
  return {outputs[0], outputs[1]};
}

Value positions(const Value& x) { return add_op(Op::positions, {x}); }

Value sequence_mask(const Value& lengths, const Value& like) {
  return add_op(Op::sequence_mask, {lengths, like});
}

Value sequence_length(const Value& x, double value) {
  return at_place("sequence_length", [&] {
    require_time_axis(x.shape());
    Value is_real = cast(not_equal(x, value), DType::i32);
    while (is_real.shape().rank() > 2) is_real = max(is_real, {-1});
    // The added step stands in where the time axis is empty.
    return max(pad(is_real * (positions(x) + 1), {{0, 0}, {1, 0}}), {1});
  });
}

Value zero_padding(const Value& x, const Value& lengths) {
  return lengths.empty() || GraphState::of(x).building().composes
             ? fill_padding(x, lengths)
             : add_op(Op::zero_padding, {x, lengths});
}

Value fill_padding(const Value& x, const Value& lengths, double fill) {
  if (lengths.empty()) return x;
  const Shape ones(std::vector<std::int64_t>(std::max(x.shape().rank() - 2, 0), 1));
  return select(reshape_steps(sequence_mask(lengths, x), ones), x, fill);
}

}  // namespace covey
