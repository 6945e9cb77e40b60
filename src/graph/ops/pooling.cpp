#include <algorithm>
#include <array>

#include "base/fail.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/rules.h"
#include "graph/ops/window.h"

namespace covey {
namespace {

Shape pooled_shape(const Shape& images, const Attributes& attributes) {
  const std::vector<std::int64_t>& kernel = attributes.list("kernel", 2);
  const Window window = resolve_window(attributes, images, {kernel[0], kernel[1]});
  for (const WindowAxis& axis : {window.rows, window.columns}) {
    if (axis.dilation != 1) fail<ArgumentError>("pooling windows cannot be dilated");
    if (std::max(axis.before, axis.after) >= axis.kernel) {
      fail<ArgumentError>("padding is {}, but must be below the kernel's size, {}",
                          std::max(axis.before, axis.after), axis.kernel);
    }
  }
  return {images[0], window.rows.output, window.columns.output, images[3]};
}

TensorTypes pool_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  return {{shared_dtype(inputs, {DType::f32}), pooled_shape(inputs[0].shape, attributes)}};
}

/// The inputs are the outputs' gradient and the images.
TensorTypes pool_gradient_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  require_shape("the gradient", inputs[0].shape, pooled_shape(inputs[1].shape, attributes));
  return {{shared_dtype(inputs, {DType::f32}), inputs[1].shape}};
}

template <Op GradientOp>
std::vector<Value> pool_gradient(const Backward& node) {
  return {add_op(GradientOp, {node.gradient, node.inputs[0]}, node.attributes)};
}

constexpr auto kPoolingOps = std::array{
    OpDefinition{Op::max_pool, "max_pool", 1, pool_type, pool_gradient<Op::max_pool_gradient>},
    OpDefinition{Op::max_pool_gradient, "max_pool_gradient", 2, pool_gradient_type},
    OpDefinition{Op::average_pool, "average_pool", 1, pool_type,
                 pool_gradient<Op::average_pool_gradient>},
    OpDefinition{Op::average_pool_gradient, "average_pool_gradient", 2, pool_gradient_type, nullptr,
                 1},
};

Value pool(Op op, const Value& x, const PoolingOptions& options) {
  Attributes attributes =
      window_attributes(options.stride.value_or(options.kernel), options.padding, 1);
  attributes.set("kernel", {options.kernel.height, options.kernel.width});
  return add_op(op, {x}, std::move(attributes));
}

}  // namespace

std::span<const OpDefinition> pooling_ops() { return kPoolingOps; }

Value max_pool(const Value& x, const PoolingOptions& options) {
  return pool(Op::max_pool, x, options);
}

Value average_pool(const Value& x, const PoolingOptions& options) {
  return pool(Op::average_pool, x, options);
}

}  // namespace covey
