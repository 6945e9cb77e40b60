#pragma once

// Training a sweep's winner again, on its training and validation data together.

#include "sweep/trial_list.h"

namespace covey {

/// Throws unless any of these trials could be refitted.
void require_refittable(const TrialList& list, const FitOptions& options);

/// Gives `outcome`, which must have a winner, its refits: trained in this process alone, until they
/// are over or `options.stop` is requested. `candidates` has one for each group. `folder`, the
/// sweep's, may be null; and progress goes on from the `seconds` that the sweep has taken.
void refit_winner(detail::Outcome& outcome, const TrialList& list, const Candidates& candidates,
                  const FitOptions& options, const RunFolder* folder, double seconds);

}  // namespace covey
