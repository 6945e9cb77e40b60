// Ops that call the user's functions.

#include "graph/ops/custom.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

std::vector<Value> custom_gradient(const Backward& node) {
  const CustomOp& op = *edge_of(node.output).node->custom;
  if (!op.options().backward) {
    fail<ArgumentError>(
        "gradients: the custom op {} has no backward function; give it one, or put "
        "stop_gradient after it",
        op.name());
  }
  std::vector<Value> inputs = node.inputs;
  inputs.insert(inputs.end(), {node.output, node.gradient});
  return add_node(Op::custom_gradient, inputs, {}, op);
}

TensorTypes custom_gradient_type(std::span<const TensorType> inputs, const Attributes&) {
  if (inputs.size() < 3) fail<ArgumentError>("cannot take {} inputs", inputs.size());
  TensorTypes gradients;
  for (const TensorType& input : inputs.first(inputs.size() - 2))
    gradients.push_back({DType::f32, input.dtype == DType::f32 ? input.shape : Shape{0}});
  return gradients;
}

constexpr auto kCustomOps = std::array{
    OpDefinition{Op::custom, "custom", OpDefinition::kVariadic, nullptr, custom_gradient},
    OpDefinition{Op::custom_gradient, "custom_gradient", OpDefinition::kVariadic,
                 custom_gradient_type},
};

Tensor conformed(std::string_view what, const Tensor& tensor, const TensorType& type) {
  if (tensor.shape() != type.shape)
    fail<ShapeError>("{} has shape {}, but must have {}", what, tensor.shape(), type.shape);
  return at_place(what, [&] { return tensor.to(type.dtype); });
}

}  // namespace

std::span<const OpDefinition> custom_ops() { return kCustomOps; }

CustomOp::CustomOp(CustomOpOptions options)
    : options_(std::make_shared<const CustomOpOptions>(std::move(options))) {
  if (name().empty() || !options_->forward)
    fail<ArgumentError>("a custom op needs a name and a forward function");
  if (options_->dtype != graph_dtype(options_->dtype)) {
    fail<ShapeError>("{}: graphs do not hold {}; give it the dtype {}", name(), options_->dtype,
                     graph_dtype(options_->dtype));
  }
}

Value CustomOp::operator()(const std::vector<Value>& inputs) const {
  return add_node(Op::custom, inputs, {}, *this).front();
}

TensorTypes custom_type(const CustomOp& op, std::span<const TensorType> inputs) {
  return at_place(op.name(), [&] {
    if (inputs.empty()) fail<ArgumentError>("a custom op needs an input");
    std::vector<Shape> shapes;
    for (const TensorType& input : inputs) shapes.push_back(input.shape);
    const Shape shape = op.options().shape ? op.options().shape(shapes) : shapes.front();
    if (!shape.is_known() && std::ranges::all_of(shapes, &Shape::is_known))
      fail<ShapeError>("its shape function gives {} although the inputs' sizes are known", shape);
    return TensorTypes{{op.options().dtype, shape}};
  });
}

std::vector<Tensor> call_custom(const CustomOp& op, Op kind, const std::vector<Tensor>& inputs,
                                const TensorTypes& outputs) {
  if (kind == Op::custom)
    return {conformed("what forward returns", op.options().forward(inputs), outputs[0])};
  if (!op.options().backward) fail<ArgumentError>("it has no backward function");
  const std::vector<Tensor> own(inputs.begin(), inputs.end() - 2);
  std::vector<Tensor> gradients = op.options().backward(own, inputs.end()[-2], inputs.back());
  if (gradients.size() != own.size()) {
    fail<ShapeError>("backward must return a gradient for each of {} inputs, but returns {}",
                     own.size(), gradients.size());
  }
  for (std::size_t i = 0; i < own.size(); ++i) {
    gradients[i] =
        own[i].dtype() == DType::f32
            ? conformed(fmt::format("the gradient of input {}", i), gradients[i], outputs[i])
            : Tensor();
  }
  return gradients;
}

}  // namespace covey
