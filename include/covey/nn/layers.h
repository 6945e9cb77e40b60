#pragma once

// A layer is a function of its own scope, a value and options. It declares its variables in that
// scope, and its errors start with the scope's path.

#include <cstdint>
#include <functional>
#include <string_view>
#include <variant>

#include "covey/array_ops.h"
#include "covey/export.h"
#include "covey/nn/initializers.h"
#include "covey/scope.h"
#include "covey/window_ops.h"

namespace covey {

enum class Activation : std::uint8_t {
  none,
  relu,
  leaky_relu,
  elu,
  gelu,
  silu,
  sigmoid,
  tanh,
  softplus
};

/// A model, or a part of one.
using ModelFunction = std::function<Value(Scope scope, Value x)>;

namespace nn {

/// Returns `build()` as a layer of this `type`: summaries list it, `Scope::output` finds it,
/// and its errors and profiles carry the scope's path. A custom layer works without this too.
COVEY_API Value layer(const Scope& scope, std::string_view type,
                      const std::function<Value()>& build);

/// Whether a layer declares a bias; or the one that it is to use.
using Bias = std::variant<bool, Value>;

/// An activation as a layer of its own.
COVEY_API Value activation(const Scope& scope, const Value& x, Activation activation);

struct DenseOptions {
  std::int64_t units = 0;
  Activation activation = Activation::none;
  Bias bias = true;
  Initializer weight_initializer = glorot_uniform();
  Initializer bias_initializer = zeros();
  /// A weight to use instead of declaring one, such as another layer's. `units` may then be left
  /// out.
  Value weight = {};
};

/// activation(x weight + bias) over the last axis, with "weight" [in, units] and "bias" [units].
COVEY_API Value dense(const Scope& scope, const Value& x, const DenseOptions& options);

struct Conv2dOptions {
  std::int64_t filters = 0;
  Size2d kernel = 3;
  Size2d stride = 1;
  Padding padding = Padding::same();
  Size2d dilation = 1;
  std::int64_t groups = 1;
  Activation activation = Activation::none;
  Bias bias = true;
  Initializer weight_initializer = glorot_uniform();
  Initializer bias_initializer = zeros();
  /// Only for `conv2d_transpose`.
  Size2d output_padding = 0;
  /// A weight to use instead of declaring one. `filters` may then be left out.
  Value weight = {};
};

/// The ops of the same names on [batch, height, width, channels], with "weight"
/// [height, width, in / groups, filters] and "bias" [filters].
COVEY_API Value conv2d(const Scope& scope, const Value& x, const Conv2dOptions& options);
COVEY_API Value conv2d_transpose(const Scope& scope, const Value& x, const Conv2dOptions& options);

COVEY_API Value max_pool(const Scope& scope, const Value& x, const PoolingOptions& options = {});
COVEY_API Value average_pool(const Scope& scope, const Value& x,
                             const PoolingOptions& options = {});

/// From [batch, height, width, channels] to [batch, channels].
COVEY_API Value global_max_pool(const Scope& scope, const Value& x);
COVEY_API Value global_average_pool(const Scope& scope, const Value& x);

/// One axis for all but the first, in row-major order.
COVEY_API Value flatten(const Scope& scope, const Value& x);

/// Gives each sample the shape `shape`, in which one size may be `kAny`.
COVEY_API Value reshape(const Scope& scope, const Value& x, const Shape& shape);

struct BatchNormOptions {
  /// moving = decay × moving + (1 - decay) × batch.
  double decay = 0.9;
  double epsilon = 1e-5;
  Activation activation = Activation::none;
};

/// gamma (x - mean) / sqrt(variance + epsilon) + beta, for each entry of the last axis. In training
/// the statistics are the batch's, and `minimize` keeps "moving_mean" and "moving_variance"
/// (unbiased, but 0 for a single element) up to date. Otherwise, or if frozen, those are used.
COVEY_API Value batch_norm(const Scope& scope, const Value& x,
                           const BatchNormOptions& options = {});

struct LayerNormOptions {
  double epsilon = 1e-5;
};

/// gamma (x - mean) / sqrt(variance + epsilon) + beta, with the statistics of the last axis.
COVEY_API Value layer_norm(const Scope& scope, const Value& x,
                           const LayerNormOptions& options = {});

struct GroupNormOptions {
  /// It must divide the number of channels.
  std::int64_t groups = 8;
  double epsilon = 1e-5;
  Activation activation = Activation::none;
};

/// `layer_norm` for [batch, ..., channels], with the statistics of each sample's groups of
/// neighbouring channels, over all positions.
COVEY_API Value group_norm(const Scope& scope, const Value& x,
                           const GroupNormOptions& options = {});

struct InstanceNormOptions {
  double epsilon = 1e-5;
  Activation activation = Activation::none;
};

/// `group_norm` with a group for each channel.
COVEY_API Value instance_norm(const Scope& scope, const Value& x,
                              const InstanceNormOptions& options = {});

struct RmsNormOptions {
  double epsilon = 1e-6;
};

/// gamma x / sqrt(mean(x²) + epsilon), with the mean over the last axis.
COVEY_API Value rms_norm(const Scope& scope, const Value& x, const RmsNormOptions& options = {});

struct UpsampleOptions {
  Size2d factor = 2;
  Interpolation interpolation = Interpolation::nearest;
  bool align_corners = false;
  /// Images whose height and width to take, in place of the factor.
  Value like = {};
};

/// `resize` as a layer, which enlarges images [batch, height, width, channels].
COVEY_API Value upsample(const Scope& scope, const Value& x, const UpsampleOptions& options = {});

/// x times "scale", which has a number for each entry of the last axis and starts at 1. As a first
/// layer with a high learning rate, it lets a model turn the columns of a table up and down.
COVEY_API Value feature_scale(const Scope& scope, const Value& x);

struct DropoutOptions {
  /// The share that is dropped.
  double rate = 0.5;
};

/// In training, zeroes elements at random and divides the others by 1 - rate.
COVEY_API Value dropout(const Scope& scope, const Value& x, const DropoutOptions& options = {});

struct GaussianNoiseOptions {
  double deviation = 0.1;
};

/// In training, adds normal noise.
COVEY_API Value gaussian_noise(const Scope& scope, const Value& x,
                               const GaussianNoiseOptions& options = {});

struct ResidualOptions {
  /// Built under "shortcut", for a body that changes the shape.
  ModelFunction shortcut = nullptr;
  Activation activation = Activation::none;
};

/// activation(x + body(scope, x)). The two must have equal shapes.
COVEY_API Value residual(const Scope& scope, const Value& x, const ModelFunction& body,
                         const ResidualOptions& options = {});

/// Applies `body`, with one set of variables, to each step of [batch, time, ...]. It sees all steps
/// as the rows of one batch.
COVEY_API Value time_distributed(const Scope& scope, const Value& x, const ModelFunction& body);

}  // namespace nn
}  // namespace covey
