#pragma once

#include <cmath>

#include "base/names.h"
#include "covey/nn/metrics.h"

namespace covey::nn {

inline constexpr Names<Goal, 2> kGoals = {
    {{"minimize", Goal::minimize}, {"maximize", Goal::maximize}}};

/// Whether `score` beats `other`. Anything beats NaN.
inline bool is_better(double score, double other, Goal goal) {
  if (std::isnan(other)) return !std::isnan(score);
  return goal == Goal::maximize ? score > other : score < other;
}

}  // namespace covey::nn
