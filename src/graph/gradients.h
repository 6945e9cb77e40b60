#pragma once

#include <vector>

#include "covey/value.h"

namespace covey {

/// As `gradients`, but a value that the loss does not depend on gets an empty one.
std::vector<Value> gradients_where_connected(const Value& loss, const std::vector<Value>& values);

}  // namespace covey
