#include "nn/normalization.h"

#include "covey/nn/layers.h"
#include "graph/graph_state.h"
#include "graph/ops/internal_ops.h"
#include "nn/weighted.h"

namespace covey::nn {
namespace {

Value normalize_by_batch(const Scope& scope, const Value& x, const Variable& gamma,
                         const Variable& beta, const Variable& moving_mean,
                         const Variable& moving_variance, const BatchNormOptions& options) {
  const Axes axes = leading_axes(x);
  const std::vector<Value> statistics = moments(x);
  const Value& batch_mean = statistics[0];
  const Value& batch_variance = statistics[1];
  Value y = batch_normalize(x, batch_mean, 1 / sqrt(batch_variance + options.epsilon), gamma, beta);

  const Value count = element_count(x, axes);
  const Value unbiased = batch_variance * (count / maximum(count - 1, 1));
  GraphState& graph = GraphState::of(x);
  const auto follow = [&](const Variable& average, const Value& sample) {
    graph.building().moving_averages.push_back(
        {edge_of(y), edge_of(average).node, edge_of(sample), options.decay, graph.flag_of(scope)});
  };
  follow(moving_mean, batch_mean);
  follow(moving_variance, unbiased);
  return y;
}

/// For each channel of each sample, the mean of its group. Positions are summed first, which reads
/// the channels as they lie in memory.
Value mean_of_groups(const Value& x, std::int64_t groups) {
  Axes positions = leading_axes(x);
  positions.erase(positions.begin());
  Value means = positions.empty() ? x : mean(x, positions, true);
  const std::int64_t each = x.shape()[-1] / groups;
  if (each == 1) return means;
  const Value grouped = mean(reshape_samples(means, {groups, each}), {-1}, true);
  return reshape_samples(tile(grouped, {each}), means.shape().slice(1));
}

Value grouped_layer(const Scope& scope, const Value& x, const GroupNormOptions& options) {
  check_bounds(options);
  const Variable gamma = scope.variable("gamma", {width_of(x)}, ones());
  const Variable beta = scope.variable("beta", {width_of(x)}, zeros());
  return activate(normalize_groups(x, options.groups, options.epsilon) * gamma + beta,
                  options.activation);
}

}  // namespace

Value normalize_groups(const Value& x, std::int64_t groups, double epsilon) {
  if (x.shape().rank() < 2)
    fail<ShapeError>("takes [batch, ..., channels], but was given shape {}", x.shape());
  if (groups < 1 || width_of(x) % groups != 0)
    fail<ShapeError>("{} channels do not make {} equal groups", width_of(x), groups);
  const Value centred = x - mean_of_groups(x, groups);
  return centred * (1 / sqrt(mean_of_groups(square(centred), groups) + epsilon));
}

Value batch_norm(const Scope& scope, const Value& x, const BatchNormOptions& options) {
  return layer(scope, "batch_norm", [&] {
    check_bounds(options);
    const Shape shape{width_of(x)};
    const Variable gamma = scope.variable("gamma", shape, ones());
    const Variable beta = scope.variable("beta", shape, zeros());
    const Variable mean = scope.variable("moving_mean", shape, zeros(), {.trainable = false});
    const Variable variance =
        scope.variable("moving_variance", shape, ones(), {.trainable = false});
    const bool is_frozen =
        (scope / "moving_mean").is_frozen() || (!gamma.trainable() && !beta.trainable());
    Value y = (x - mean) * (gamma / sqrt(variance + options.epsilon)) + beta;
    if (scope.is_training() && !is_frozen)
      y = scope.if_training(normalize_by_batch(scope, x, gamma, beta, mean, variance, options), y);
    return activate(y, options.activation);
  });
}

Value layer_norm(const Scope& scope, const Value& x, const LayerNormOptions& options) {
  return layer(scope, "layer_norm", [&] {
    check_bounds(options);
    const Shape shape{width_of(x)};
    const Variable gamma = scope.variable("gamma", shape, ones());
    const Variable beta = scope.variable("beta", shape, zeros());
    return standardize(x, options.epsilon) * gamma + beta;
  });
}

Value group_norm(const Scope& scope, const Value& x, const GroupNormOptions& options) {
  return layer(scope, "group_norm", [&] { return grouped_layer(scope, x, options); });
}

Value instance_norm(const Scope& scope, const Value& x, const InstanceNormOptions& options) {
  return layer(scope, "instance_norm", [&] {
    if (x.shape().rank() < 3)
      fail<ShapeError>("needs positions to take statistics over, but was given shape {}",
                       x.shape());
    return grouped_layer(scope, x, {width_of(x), options.epsilon, options.activation});
  });
}

Value rms_norm(const Scope& scope, const Value& x, const RmsNormOptions& options) {
  return layer(scope, "rms_norm", [&] {
    check_bounds(options);
    const Variable gamma = scope.variable("gamma", {width_of(x)}, ones());
    return x * (1 / sqrt(mean(square(x), {-1}, true) + options.epsilon)) * gamma;
  });
}

}  // namespace covey::nn
