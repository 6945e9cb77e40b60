#include "covey/nn/initializers.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/portable_math.h"
#include "covey/graph.h"
#include "covey/ops.h"

namespace covey::nn {
namespace {

/// Draws with variance `gain` / (fan_in + `fan_out_share` × fan_out).
Initializer scaled(double gain, double fan_out_share, bool is_uniform) {
  return [=](const Scope& scope, const Shape& shape) {
    const auto fan_without = [&](int axis) {
      return static_cast<double>(shape.rank() < 2 ? shape.size() : shape.with(axis, 1).size());
    };
    const double variance = gain / std::max(fan_without(-1) + fan_out_share * fan_without(-2), 1.0);
    const double bound = std::sqrt(3 * variance);
    return (is_uniform ? uniform(-bound, bound) : normal(std::sqrt(variance)))(scope, shape);
  };
}

/// Solves erf(z / √2) = `share` by Newton's method, which within two deviations takes six rounds.
Value normal_quantile(const Value& share) {
  constexpr double kInverseSlopeAtZero = 1 / (std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  Value z = share * kInverseSlopeAtZero;
  for (int round = 1; round < 6; ++round) {
    z = z + (share - erf(z / std::numbers::sqrt2)) * kInverseSlopeAtZero * exp(square(z) / 2);
  }
  return z;
}

}  // namespace

Initializer zeros() { return constant(0); }
Initializer ones() { return constant(1); }

Initializer constant(double value) {
  return [=](const Scope& scope, const Shape& shape) {
    return broadcast_to(scope.graph().constant(value), shape);
  };
}

Initializer constant(const Tensor& tensor) {
  return [copy = tensor.clone()](const Scope& scope, const Shape&) {
    return scope.graph().constant(copy);
  };
}

Initializer uniform(double low, double high) {
  kFinite.check("low", low);
  Bounds{.low = low}.check("high", high);
  return [=](const Scope& scope, const Shape& shape) {
    return low + (high - low) * random_uniform(scope, shape);
  };
}

Initializer normal(double deviation, double mean) {
  kNotNegative.check("deviation", deviation);
  kFinite.check("mean", mean);
  return [=](const Scope& scope, const Shape& shape) {
    return mean + deviation * random_normal(scope, shape);
  };
}

Initializer truncated_normal(double deviation, double mean) {
  kNotNegative.check("deviation", deviation);
  kFinite.check("mean", mean);
  return [=](const Scope& scope, const Shape& shape) {
    const double within = portable::erf(std::numbers::sqrt2);
    return mean + deviation * clip(normal_quantile(uniform(-within, within)(scope, shape)), -2, 2);
  };
}

Initializer glorot_uniform() { return scaled(2, 1, true); }
Initializer glorot_normal() { return scaled(2, 1, false); }
Initializer he_uniform() { return scaled(2, 0, true); }
Initializer he_normal() { return scaled(2, 0, false); }
Initializer lecun_uniform() { return scaled(1, 0, true); }
Initializer lecun_normal() { return scaled(1, 0, false); }

}  // namespace covey::nn
