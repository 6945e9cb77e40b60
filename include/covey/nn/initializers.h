#pragma once

// The last axis of a weight is its outputs, the one before its inputs, and any others its window.
// So fan_in is the size over the outputs, and fan_out the size over the inputs.

#include "covey/export.h"
#include "covey/scope.h"

namespace covey::nn {

COVEY_API Initializer zeros();
COVEY_API Initializer ones();
COVEY_API Initializer constant(double value);

/// A copy of `tensor`, which must have the variable's shape.
COVEY_API Initializer constant(const Tensor& tensor);

COVEY_API Initializer uniform(double low = -0.05, double high = 0.05);
COVEY_API Initializer normal(double deviation = 0.05, double mean = 0);

/// A normal distribution without its parts beyond two deviations.
COVEY_API Initializer truncated_normal(double deviation = 0.05, double mean = 0);

/// Variance 2 / (fan_in + fan_out).
COVEY_API Initializer glorot_uniform();
COVEY_API Initializer glorot_normal();

/// Variance 2 / fan_in.
COVEY_API Initializer he_uniform();
COVEY_API Initializer he_normal();

/// Variance 1 / fan_in.
COVEY_API Initializer lecun_uniform();
COVEY_API Initializer lecun_normal();

}  // namespace covey::nn
