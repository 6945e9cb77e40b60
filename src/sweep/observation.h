#pragma once

#include <cstdint>
#include <limits>
#include <utility>

namespace covey {

/// How a setting has done, as a sampler is told of it.
struct Observation {
  static constexpr std::int64_t kFailed = 0;
  static constexpr std::int64_t kDone = std::numeric_limits<std::int32_t>::max();

  /// The epoch at which halving pruned it, or one of the two above.
  std::int64_t reached = kFailed;
  /// Its best score until then, negated if higher is better.
  double loss = 0;

  /// Scores after different numbers of epochs cannot be compared, so coming further counts first.
  bool beats(const Observation& other) const {
    return std::pair(other.reached, loss) < std::pair(reached, other.loss);
  }
};

}  // namespace covey
