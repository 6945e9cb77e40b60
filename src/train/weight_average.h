#pragma once

#include "covey/scope.h"
#include "train/trial_graph.h"

namespace covey {

/// Makes the model's own variables hold a moving average with that `decay`, so that validation, the
/// best epoch and the saved model need know nothing of it. The training side moves to copies of
/// them, in the scope of the `optimizer`. The average moves when a step ends: after each batch, or
/// if `ends_step` is not empty, when that is true.
void average_weights(TrialGraph& trial, const Scope& optimizer, double decay,
                     const Value& ends_step);

}  // namespace covey
