#include "covey/nn/layers.h"

#include <algorithm>

#include "base/axis.h"
#include "base/bounds.h"
#include "covey/ops.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"
#include "graph/ops/window.h"
#include "nn/lora.h"
#include "nn/weighted.h"

namespace covey::nn {
namespace {

template <auto Convolve>
Value convolution(const Scope& scope, const Value& x, const Conv2dOptions& options) {
  check_bounds(options);
  kCount.check("kernel", options.kernel.height);
  kCount.check("kernel", options.kernel.width);
  require_images(x.shape());
  const std::int64_t channels = channels_in_group(x, options.groups);
  const Value weight =
      weight_of(scope, {options.kernel.height, options.kernel.width, channels, options.filters},
                "filters", options);
  const Value y = Convolve(
      x, weight,
      {options.stride, options.padding, options.dilation, options.groups, options.output_padding});
  return with_bias_and_activation(scope, y, options);
}

}  // namespace

Value activate(const Value& x, Activation activation) {
  switch (activation) {
    case Activation::relu: return relu(x);
    case Activation::leaky_relu: return leaky_relu(x);
    case Activation::elu: return elu(x);
    case Activation::gelu: return gelu(x);
    case Activation::silu: return silu(x);
    case Activation::sigmoid: return sigmoid(x);
    case Activation::tanh: return tanh(x);
    case Activation::softplus: return softplus(x);
    case Activation::none: break;
  }
  return x;
}

Value activation(const Scope& scope, const Value& x, Activation activation) {
  return layer(scope, "activation", [&] { return activate(x, activation); });
}

Value dense(const Scope& scope, const Value& x, const DenseOptions& options) {
  return layer(scope, "dense", [&] {
    check_bounds(options);
    const Value weight = weight_of(scope, {width_of(x), options.units}, "units", options);
    return with_bias_and_activation(scope, adapted(scope, matmul(x, weight), x, weight), options);
  });
}

Value feature_scale(const Scope& scope, const Value& x) {
  return layer(scope, "feature_scale",
               [&] { return x * scope.variable("scale", {width_of(x)}, ones()); });
}

Value conv2d(const Scope& scope, const Value& x, const Conv2dOptions& options) {
  return layer(scope, "conv2d", [&] { return convolution<covey::conv2d>(scope, x, options); });
}

Value conv2d_transpose(const Scope& scope, const Value& x, const Conv2dOptions& options) {
  return layer(scope, "conv2d_transpose",
               [&] { return convolution<covey::conv2d_transpose>(scope, x, options); });
}

Value max_pool(const Scope& scope, const Value& x, const PoolingOptions& options) {
  return layer(scope, "max_pool", [&] { return covey::max_pool(x, options); });
}

Value average_pool(const Scope& scope, const Value& x, const PoolingOptions& options) {
  return layer(scope, "average_pool", [&] { return covey::average_pool(x, options); });
}

Value global_max_pool(const Scope& scope, const Value& x) {
  return layer(scope, "global_max_pool", [&] {
    require_images(x.shape());
    return max(x, {1, 2});
  });
}

Value global_average_pool(const Scope& scope, const Value& x) {
  return layer(scope, "global_average_pool", [&] {
    require_images(x.shape());
    return mean(x, {1, 2});
  });
}

Value flatten(const Scope& scope, const Value& x) {
  return layer(scope, "flatten", [&] { return covey::flatten(x); });
}

Value reshape(const Scope& scope, const Value& x, const Shape& shape) {
  return layer(scope, "reshape", [&] { return reshape_samples(x, shape); });
}

Value upsample(const Scope& scope, const Value& x, const UpsampleOptions& options) {
  return layer(scope, "upsample", [&] {
    const auto& [factor, interpolation, align_corners, like] = options;
    require_images(x.shape());
    if (like.empty()) {
      kCount.check("factor", std::min(factor.height, factor.width));
      return resize(x, Size(x, 1) * factor.height, Size(x, 2) * factor.width,
                    {interpolation, align_corners});
    }
    require_images(like.shape());
    return resize(x, Size(like, 1), Size(like, 2), {interpolation, align_corners});
  });
}

Value dropout(const Scope& scope, const Value& x, const DropoutOptions& options) {
  return layer(scope, "dropout", [&] {
    check_bounds(options);
    if (!scope.is_training() || options.rate == 0) return x;
    const Value dropped = random_uniform_like(scope, x) < options.rate;
    return scope.if_training(x * select(dropped, 0, 1 / (1 - options.rate)), x);
  });
}

Value gaussian_noise(const Scope& scope, const Value& x, const GaussianNoiseOptions& options) {
  return layer(scope, "gaussian_noise", [&] {
    check_bounds(options);
    if (!scope.is_training() || options.deviation == 0) return x;
    return scope.if_training(x + options.deviation * random_normal_like(scope, x), x);
  });
}

Value residual(const Scope& scope, const Value& x, const ModelFunction& body,
               const ResidualOptions& options) {
  return layer(scope, "residual", [&] {
    if (!body) fail<ArgumentError>("a residual block needs a body");
    const Value change = body(scope, x);
    const Value kept = options.shortcut ? options.shortcut(scope / "shortcut", x) : x;
    if (!compatible(change.shape(), kept.shape())) {
      fail<ShapeError>(
          "its layers give shape {}, which cannot be added to {}; give it a shortcut that makes "
          "the same shape",
          change.shape(), kept.shape());
    }
    return activate(same_shape(change, kept) + kept, options.activation);
  });
}

Value time_distributed(const Scope& scope, const Value& x, const ModelFunction& body) {
  return layer(scope, "time_distributed", [&] {
    if (!body) fail<ArgumentError>("it needs a body");
    if (x.shape().rank() < 2)
      fail<ShapeError>("takes [batch, time, ...], but was given shape {}", x.shape());
    return split_rows(body(scope, merge_rows(x)), x);
  });
}

}  // namespace covey::nn
