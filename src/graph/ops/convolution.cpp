// All four ops speak of one convolution, from images through a weight [h, w, in / groups, out] to
// outputs. conv2d_transpose is its input gradient with the images' size worked out instead of lent.

#include <array>

#include "base/bounds.h"
#include "base/fail.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/rules.h"
#include "graph/ops/window.h"

namespace covey {
namespace {

void require_weight(const Shape& weight, std::int64_t groups) {
  kCount.check("groups", groups);
  if (weight.rank() != 4 || weight.size() <= 0) {
    fail<ShapeError>("the weight must have a known shape [height, width, in / groups, out], not {}",
                     weight);
  }
  if (weight[3] % groups != 0) {
    fail<ShapeError>("{} output channels cannot be split into {} groups", weight[3], groups);
  }
}

Shape convolved_shape(const Shape& images, const Shape& weight, const Attributes& attributes) {
  const std::int64_t groups = attributes.integer("groups");
  require_weight(weight, groups);
  const Window window = resolve_window(attributes, images, {weight[0], weight[1]});
  if (!may_equal(images[3], weight[2] * groups)) {
    fail<ShapeError>(
        "images of shape {} do not have the {} channels that a weight of shape {} "
        "takes in {} group(s)",
        images, weight[2] * groups, weight, groups);
  }
  return {images[0], window.rows.output, window.columns.output, weight[3]};
}

TensorTypes conv2d_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  return {{shared_dtype(inputs, {DType::f32}),
           convolved_shape(inputs[0].shape, inputs[1].shape, attributes)}};
}

std::int64_t enlarged_size(std::int64_t size, const WindowAxis& axis, std::int64_t extra,
                           bool same) {
  if (extra < 0 || extra >= (same ? 1 : axis.stride)) {
    fail<ArgumentError>(
        "output_padding is {}, but must be below the stride, and 0 with \"same\" "
        "padding",
        extra);
  }
  if (size == kAny) return kAny;
  kCount.check("the images' size", size);
  if (same) return size * axis.stride;
  const std::int64_t enlarged =
      (size - 1) * axis.stride + axis.span() + extra - axis.before - axis.after;
  if (enlarged < 1) fail<ShapeError>("the padding leaves nothing of images {} cells across", size);
  return enlarged;
}

TensorTypes conv2d_transpose_type(std::span<const TensorType> inputs,
                                  const Attributes& attributes) {
  const Shape& x = inputs[0].shape;
  const Shape& weight = inputs[1].shape;
  const std::int64_t groups = attributes.integer("groups");
  require_weight(weight, groups);
  require_images(x);
  require_shape("the input", x, {kAny, kAny, kAny, weight[3]});
  const Window window =
      resolve_window(attributes, {kAny, kAny, kAny, kAny}, {weight[0], weight[1]});
  const std::vector<std::int64_t>& extra = attributes.list("output_padding", 2);
  const bool same = attributes.flag("same");
  return {{shared_dtype(inputs, {DType::f32}),
           {x[0], enlarged_size(x[1], window.rows, extra[0], same),
            enlarged_size(x[2], window.columns, extra[1], same), weight[2] * groups}}};
}

/// The inputs are the outputs' gradient, the weight and the images.
TensorTypes input_gradient_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  require_shape("the gradient", inputs[0].shape,
                convolved_shape(inputs[2].shape, inputs[1].shape, attributes));
  return {{shared_dtype(inputs, {DType::f32}), inputs[2].shape}};
}

/// The inputs are the outputs' gradient, the images and the weight.
TensorTypes weight_gradient_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  require_shape("the gradient", inputs[0].shape,
                convolved_shape(inputs[1].shape, inputs[2].shape, attributes));
  return {{shared_dtype(inputs, {DType::f32}), inputs[2].shape}};
}

std::vector<Value> conv2d_gradient(const Backward& node) {
  const Value& images = node.inputs[0];
  const Value& weight = node.inputs[1];
  return {add_op(Op::conv2d_input_gradient, {node.gradient, weight, images}, node.attributes),
          add_op(Op::conv2d_weight_gradient, {node.gradient, images, weight}, node.attributes)};
}

std::vector<Value> transposed_convolution_gradient(const Backward& node) {
  const Value& weight = node.inputs[1];
  return {
      add_op(Op::conv2d, {node.gradient, weight}, node.attributes),
      add_op(Op::conv2d_weight_gradient, {node.inputs[0], node.gradient, weight}, node.attributes)};
}

constexpr auto kConvolutionOps = std::array{
    OpDefinition{Op::conv2d, "conv2d", 2, conv2d_type, conv2d_gradient},
    OpDefinition{Op::conv2d_transpose, "conv2d_transpose", 2, conv2d_transpose_type,
                 transposed_convolution_gradient},
    OpDefinition{Op::conv2d_input_gradient, "conv2d_input_gradient", 3, input_gradient_type,
                 transposed_convolution_gradient, 2},
    OpDefinition{Op::conv2d_weight_gradient, "conv2d_weight_gradient", 3, weight_gradient_type,
                 nullptr, 2},
};

Attributes convolution_attributes(const ConvolutionOptions& options) {
  Attributes attributes = window_attributes(options.stride, options.padding, options.dilation);
  attributes.set("groups", {options.groups});
  return attributes;
}

/// [h, w, in / groups, out] as [h, w, out / groups, in]: the weight of the opposite convolution.
Value reversed_weight(const Value& weight, std::int64_t groups) {
  const Shape& shape = weight.shape();
  at_place("conv2d_transpose", [&] { require_weight(shape, groups); });
  const std::int64_t out = shape[3] / groups;
  const Value grouped = reshape(weight, {shape[0], shape[1], shape[2], groups, out});
  return reshape(transpose(grouped, {0, 1, 4, 3, 2}), {shape[0], shape[1], out, kAny});
}

}  // namespace

std::span<const OpDefinition> convolution_ops() { return kConvolutionOps; }

Value conv2d(const Value& x, const Value& weight, const ConvolutionOptions& options) {
  if (options.output_padding.height != 0 || options.output_padding.width != 0) {
    fail<ArgumentError>("conv2d: output_padding is only for conv2d_transpose");
  }
  return add_op(Op::conv2d, {x, weight}, convolution_attributes(options));
}

Value conv2d_transpose(const Value& x, const Value& weight, const ConvolutionOptions& options) {
  Attributes attributes = convolution_attributes(options);
  attributes.set("output_padding", {options.output_padding.height, options.output_padding.width});
  return add_op(Op::conv2d_transpose, {x, reversed_weight(weight, options.groups)},
                std::move(attributes));
}

}  // namespace covey
