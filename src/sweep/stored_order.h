#pragma once

#include "sweep/trial_list.h"

namespace covey {

/// A config's candidates with those that a resumed run already has in the places of their trials,
/// and the others after them, so that a grid can grow. It only finds an order: the folder still
/// compares each trial with what it has stored. Throws if the search has lost a trial that is not
/// among the run's last.
Candidates in_stored_order(Candidates candidates, const FitOptions& options,
                           const RunFolder& folder);

}  // namespace covey
