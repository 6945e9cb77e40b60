#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "covey/data.h"

namespace covey::data {

/// What a window's targets are for.
struct Forecast {
  std::string group;
  /// Of each step of the horizon.
  std::vector<std::string> times;
};

/// Throws a `DataError` unless the `windows` were cut from a table.
Forecast forecast_of(const Source& windows, std::int64_t index);

}  // namespace covey::data
