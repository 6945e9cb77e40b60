#pragma once

// The settings of a sweep's trials. Make a `Trial` of each, and pass them on as its `settings`.

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "covey/export.h"
#include "covey/trial.h"

namespace covey::search {

/// One of these values. Equal ones count once.
using Choice = std::vector<Setting>;

/// A number from `low` to `high`, rounded to six digits.
struct Uniform {
  double low = 0;
  double high = 1;
};

/// Likewise, but each factor of ten is equally likely.
struct LogUniform {
  double low = 1e-4;
  double high = 1;
};

/// A whole number from `low` to `high`, both included.
struct Integer {
  std::int64_t low = 0;
  std::int64_t high = 1;
};

using Distribution = std::variant<Choice, Uniform, LogUniform, Integer>;

/// Every combination. The key that sorts last changes fastest.
COVEY_API std::vector<Settings> grid(const std::map<std::string, Choice>& space);

/// `trials` different draws, or all that there are. A longer search starts with a shorter one.
COVEY_API std::vector<Settings> random(const std::map<std::string, Distribution>& space,
                                       std::int64_t trials, std::int64_t seed = 0);

}  // namespace covey::search
