#pragma once

// What the layers with a weight and a bias share.

#include "base/bounds.h"
#include "covey/ops.h"
#include "graph/ops/rules.h"
#include "nn/options.h"

namespace covey::nn {

/// The size of the last axis of a batch, which a layer's variables depend on.
inline std::int64_t width_of(const Value& x) {
  if (x.dtype() != DType::f32)
    fail<ShapeError>("takes f32, but was given {}; cast it first", x.dtype());
  if (x.shape().rank() < 2 || x.shape()[-1] < 1) {
    fail<ShapeError>(
        "takes a batch whose last axis has a known size, such as [batch, features], but was "
        "given shape {}",
        x.shape());
  }
  return x.shape()[-1];
}

/// The given weight, or else a new one. The last size of `shape` may be 0 if one is given.
template <class Options>
Value weight_of(const Scope& scope, const Shape& shape, std::string_view last,
                const Options& options) {
  if (options.weight.empty()) {
    kCount.check(last, shape[-1]);
    return scope.variable("weight", shape, options.weight_initializer);
  }
  require_shape("the given weight", options.weight.shape(),
                shape[-1] == 0 ? shape.with(-1, kAny) : shape);
  return options.weight;
}

template <class Options>
Value with_bias_and_activation(const Scope& scope, Value x, const Options& options) {
  const Shape shape{x.shape()[-1]};
  if (const auto* given = std::get_if<Value>(&options.bias)) {
    require_shape("the given bias", given->shape(), shape);
    x = x + *given;
  } else if (std::get<bool>(options.bias)) {
    x = x + scope.variable("bias", shape, options.bias_initializer);
  }
  return activate(x, options.activation);
}

/// The input channels of each of a convolution's groups.
inline std::int64_t channels_in_group(const Value& x, std::int64_t groups) {
  const std::int64_t channels = width_of(x);
  if (channels % groups != 0)
    fail<ShapeError>("{} input channels cannot be split into {} groups", channels, groups);
  return channels / groups;
}

/// The same as `width_of`, for [batch, time, features].
inline std::int64_t step_width_of(const Value& x) {
  if (x.shape().rank() != 3) {
    fail<ShapeError>("takes [batch, time, features], but was given {} {}{}", x.dtype(), x.shape(),
                     x.dtype() == DType::i32 ? "; ids need an embedding first" : "");
  }
  return width_of(x);
}

}  // namespace covey::nn
