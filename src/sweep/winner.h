#pragma once

// What is found out about a sweep's winner at the end.

#include "sweep/findings.h"
#include "sweep/trial_set.h"

namespace covey {

/// Throws now what scoring the trial's model on its test data would.
void check_test_data(const BuiltTrial& trial);

/// Gives `outcome`, which must have a winner, the test's scores and the held-out predictions.
/// The findings are empty unless they are `wanted`.
Findings examine_winner(detail::Outcome& outcome, const TrialSet& trials, bool wanted);

}  // namespace covey
