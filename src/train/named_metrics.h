#pragma once

// The metrics that a trial can ask for by name.

#include <string_view>

#include "covey/nn/metrics.h"
#include "train/comparison.h"

namespace covey {

/// Throws, with the nearest name, unless `Trial::metrics` may hold `name`.
void require_metric_name(std::string_view name);

/// Whether it is about the positive one of two classes.
bool is_about_one_class(std::string_view metric);

/// Throws if the metric does not go with what is compared.
nn::Metric make_metric(std::string_view name, const Comparison& comparison);

/// The mean of what a caller's function has `given`.
nn::Metric averaged_metric(const Value& given, const Comparison& comparison);

}  // namespace covey
