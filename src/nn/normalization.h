#pragma once

#include <cstdint>

#include "covey/value.h"

namespace covey::nn {

/// `x` [batch, ..., channels] with a mean of 0 and a variance of 1 within each sample's `groups` of
/// neighbouring channels.
Value normalize_groups(const Value& x, std::int64_t groups, double epsilon);

}  // namespace covey::nn
