#pragma once

#include <string>
#include <vector>

#include "report/run.h"

namespace covey::reporting {

struct Influence {
  std::string key;
  /// Of the variance of the rows' places in the ranking: the part that lies between this key's
  /// values, less what chance would put there (Kelley's epsilon squared). From 0 to 1.
  double share = 0;
};

/// Largest first, for each key whose values the run can compare. Places stand in for scores, so
/// that one setting which diverged decides nothing, and pruned and failed ones count as worse.
std::vector<Influence> influences_in(const Run& run);

}  // namespace covey::reporting
