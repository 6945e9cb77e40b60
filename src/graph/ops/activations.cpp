#include <array>
#include <numbers>

#include "base/axis.h"
#include "base/fail.h"
#include "covey/array_ops.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

using Gradients = std::vector<Value>;

/// The ops work on the last axis.
TensorTypes softmax_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  resolve_axis(-1, inputs[0].shape);
  return float_elementwise(inputs, attributes);
}

Gradients relu_gradient(const Backward& node) {
  return {add_op(Op::relu_gradient, {node.gradient, node.output})};
}

Gradients relu_gradient_gradient(const Backward& node) {
  return {add_op(Op::relu_gradient, {node.gradient, node.inputs[1]})};
}

Value normal_distribution(const Value& x) { return 0.5 + 0.5 * erf(x * (std::numbers::sqrt2 / 2)); }

std::vector<Value> gelu_parts(const std::vector<Value>& inputs, const Attributes&) {
  return {inputs[0] * normal_distribution(inputs[0])};
}

Gradients gelu_gradient(const Backward& node) {
  return {add_op(Op::gelu_gradient, {node.gradient, node.inputs[0]})};
}

std::vector<Value> gelu_gradient_parts(const std::vector<Value>& inputs, const Attributes&) {
  const Value& x = inputs[1];
  const Value density = exp(x * x * -0.5) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  return {inputs[0] * (normal_distribution(x) + x * density)};
}

Gradients sigmoid_gradient(const Backward& node) {
  const Value scaled = node.gradient * node.output;
  return {scaled - scaled * node.output};
}

Gradients tanh_gradient(const Backward& node) {
  return {node.gradient - node.gradient * node.output * node.output};
}

Gradients softplus_gradient(const Backward& node) {
  return {node.gradient * sigmoid(node.inputs[0])};
}

Gradients softmax_gradient(const Backward& node) {
  return {(node.gradient - sum(node.gradient * node.output, {-1}, true)) * node.output};
}

Gradients log_softmax_gradient(const Backward& node) {
  return {node.gradient - exp(node.output) * sum(node.gradient, {-1}, true)};
}

constexpr auto kActivationOps = std::array{
    OpDefinition{Op::relu, "relu", 1, float_elementwise, relu_gradient},
    OpDefinition{Op::relu_gradient, "relu_gradient", 2, float_elementwise, relu_gradient_gradient},
    OpDefinition{Op::gelu, "gelu", 1, float_elementwise, gelu_gradient, OpDefinition::kAll,
                 gelu_parts},
    OpDefinition{Op::gelu_gradient, "gelu_gradient", 2, float_elementwise, nullptr,
                 OpDefinition::kAll, gelu_gradient_parts},
    OpDefinition{Op::sigmoid, "sigmoid", 1, float_elementwise, sigmoid_gradient},
    OpDefinition{Op::tanh, "tanh", 1, float_elementwise, tanh_gradient},
    OpDefinition{Op::softplus, "softplus", 1, float_elementwise, softplus_gradient},
    OpDefinition{Op::softmax, "softmax", 1, softmax_type, softmax_gradient},
    OpDefinition{Op::log_softmax, "log_softmax", 1, softmax_type, log_softmax_gradient},
};

Value along_axis(Op op, const Value& x, int axis) {
  const int chosen =
      at_place(definition_of(op).name, [&] { return resolve_axis(axis, x.shape()); });
  if (chosen == x.shape().rank() - 1) return add_op(op, {x});
  return swapaxes(add_op(op, {swapaxes(x, chosen, -1)}), chosen, -1);
}

}  // namespace

std::span<const OpDefinition> activation_ops() { return kActivationOps; }

Value relu(const Value& x) { return add_op(Op::relu, {x}); }
Value sigmoid(const Value& x) { return add_op(Op::sigmoid, {x}); }
Value tanh(const Value& x) { return add_op(Op::tanh, {x}); }
Value softplus(const Value& x) { return add_op(Op::softplus, {x}); }
Value softmax(const Value& x, int axis) { return along_axis(Op::softmax, x, axis); }
Value log_softmax(const Value& x, int axis) { return along_axis(Op::log_softmax, x, axis); }
Value leaky_relu(const Value& x, double slope) { return select(x > 0, x, x * slope); }
Value silu(const Value& x) { return x * sigmoid(x); }

Value gelu(const Value& x) {
  return GraphState::of(x).building().composes ? gelu_parts({x}, {})[0] : add_op(Op::gelu, {x});
}

Value elu(const Value& x, double alpha) {
  // The inner select keeps expm1 finite on the side not taken, whose gradient is 0 times it.
  const Value positive = x > 0;
  return select(positive, x, alpha * expm1(select(positive, 0, x)));
}

}  // namespace covey
