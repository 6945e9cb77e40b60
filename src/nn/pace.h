#pragma once

#include "covey/nn/optimizers.h"

namespace covey::nn {

/// `minimize`, where each step goes `pace` steps along the schedule, unless that is empty. One
/// graph can then train on data of any size.
Update minimize_at_pace(const Scope& scope, const Optimizer& optimizer, const Value& loss,
                        const std::vector<Variable>& variables, const UpdateOptions& options,
                        const Value& pace);

}  // namespace covey::nn
