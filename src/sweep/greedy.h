#pragma once

// Ensemble selection (Caruana et al., 2004).

#include <vector>

#include "sweep/trial_set.h"

namespace covey {

/// Throws unless the trials' held-out predictions can be mixed, and scored by the sweep's metric.
void require_mixable(const TrialSet& trials, const detail::Outcome& outcome);

struct Mix {
  /// Of each trial. They add up to 1.
  std::vector<double> shares;
  /// On all held-out samples, under the names that trials have for them.
  Metrics scores;
};

/// `results` must have a winner, and no mix yet.
Mix choose_mix(const Results& results, const TrialSet& trials);

}  // namespace covey
