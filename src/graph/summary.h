#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "covey/scope.h"

namespace covey {

/// A layer, or a scope with parameters that belongs to no layer.
struct SummaryRow {
  std::string path;
  std::string kind;
  std::optional<Shape> output;
  /// Of its own, not those of layers within it. `frozen` are among `parameters`.
  std::int64_t parameters = 0;
  std::int64_t frozen = 0;
};

/// A row for each path in and under `scope`, however often it was built, in the order of building.
std::vector<SummaryRow> summarize(const Scope& scope);

}  // namespace covey
