// Elementwise ops that could be composed from others, and that training is too slow without.

#include <array>

#include "base/fail.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

TensorTypes two_for_each_channel(std::span<const TensorType> inputs, const Attributes&) {
  const Shape& shape = inputs[0].shape;
  if (shape.rank() < 2) fail<ShapeError>("takes [..., channels], but was given shape {}", shape);
  return TensorTypes(2, {shared_dtype(inputs, {DType::f32}), {shape[-1]}});
}

/// From x, a gradient and the mean: Σ gradient and Σ gradient (x - mean), over the leading axes.
TensorTypes normalization_sums_type(std::span<const TensorType> inputs,
                                    const Attributes& attributes) {
  TensorTypes sums = two_for_each_channel(inputs, attributes);
  require_shape("the gradient", inputs[1].shape, inputs[0].shape);
  require_shape("the mean", inputs[2].shape, sums[0].shape);
  return sums;
}

// Only gradients of gradients pass through `moments` and `normalization_sums`.

std::vector<Value> moments_gradient(const Backward& node) {
  const Value& x = node.inputs[0];
  const Value& average = node.outputs[0];
  const Value of_mean = or_zeros(node.gradients[0], average);
  const Value of_variance = or_zeros(node.gradients[1], average);
  return {(of_mean + 2 * of_variance * (x - average)) / element_count(x, leading_axes(x))};
}

std::vector<Value> normalization_sums_gradient(const Backward& node) {
  const Value& x = node.inputs[0];
  const Value& summed = node.inputs[1];
  const Value& average = node.inputs[2];
  const Value of_sums = or_zeros(node.gradients[0], average);
  const Value of_products = or_zeros(node.gradients[1], average);
  return {of_products * summed, of_sums + of_products * (x - average),
          -of_products * sum(summed, leading_axes(x))};
}

std::vector<Value> batch_normalize_gradient(const Backward& node) {
  const Value& x = node.inputs[0];
  const Value& inverse_deviation = node.inputs[2];
  const Axes axes = leading_axes(x);
  const Value count = element_count(x, axes);
  const Value centred = x - node.inputs[1];
  const std::vector<Value> sums =
      add_node(Op::normalization_sums, {x, node.gradient, node.inputs[1]});
  const Value& of_shift = sums[0];
  const Value of_scale = sums[1] * inverse_deviation;
  const Value through_variance = centred * (of_scale * inverse_deviation / count);
  const Value of_x =
      (node.gradient - of_shift / count - through_variance) * (inverse_deviation * node.inputs[3]);
  return {of_x, {}, {}, of_scale, of_shift};
}

TensorTypes adam_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  for (const TensorType& rate : inputs.subspan(4)) require_shape("a rate", rate.shape, {});
  for (const TensorType& each : inputs.first(4))
    require_shape("an operand", each.shape, inputs[0].shape);
  const TensorType type = float_elementwise(inputs, attributes).front();
  return {type, type, type};
}

constexpr auto kTrainingOps = std::array{
    OpDefinition{Op::batch_normalize, "batch_normalize", 5, float_elementwise,
                 batch_normalize_gradient},
    OpDefinition{Op::moments, "moments", 1, two_for_each_channel, moments_gradient},
    OpDefinition{Op::normalization_sums, "normalization_sums", 3, normalization_sums_type,
                 normalization_sums_gradient},
    OpDefinition{Op::adam, "adam", 9, adam_type},
    // Only "compiler/lowering.cpp" adds it.
    OpDefinition{Op::round_to_bf16, "round_to_bf16", 1, float_elementwise},
};

}  // namespace

std::span<const OpDefinition> training_ops() { return kTrainingOps; }

std::vector<Value> moments(const Value& x) { return add_node(Op::moments, {x}); }

Value batch_normalize(const Value& x, const Value& mean, const Value& inverse_deviation,
                      const Value& scale, const Value& shift) {
  return add_op(Op::batch_normalize, {x, mean, inverse_deviation, scale, shift});
}

std::vector<Value> adam_step(const Value& weight, const Value& gradient, const Value& first_moment,
                             const Value& second_moment, const AdamRates& rates) {
  return add_node(
      Op::adam, {weight, gradient, first_moment, second_moment, rates.first_rate, rates.second_rate,
                 rates.step_size, rates.second_correction, rates.epsilon});
}

}  // namespace covey
