#pragma once

// The two halves of `minimize`, for trials, which may do more between them.

#include "covey/nn/optimizers.h"

namespace covey::nn {

/// The trainable variables that a loss depends on, with their gradients.
struct Descent {
  std::vector<Variable> variables;
  std::vector<Value> gradients;
  /// As `update_statistics` gives them.
  std::vector<Assignment> statistics;
};

Descent descent_of(const Value& loss, const std::vector<Variable>& variables);

/// `apply`, where each step goes `pace` steps along the schedule, unless that is empty. One graph
/// can then train on data of any size.
Update apply_at_pace(const Scope& scope, const Optimizer& optimizer,
                     const std::vector<Value>& gradients, const std::vector<Variable>& variables,
                     const UpdateOptions& options, const Value& pace);

}  // namespace covey::nn
