#pragma once

// Checks a case's values against its reference, and its gradients against the reference's finite
// differences.

#include "graph/ops/reference.h"

namespace covey::test {

OpCases all_cases();

/// Calls the function with the options of each session that is to be checked.
using EachSession = std::function<void(const std::function<void(const SessionOptions&)>&)>;

/// A case's graph, and random inputs for it.
struct Subject {
  /// With `open_batch`, the first input's first size is left open.
  explicit Subject(const OpCase& op_case, bool open_batch = false);

  /// Of the output's sum under `weights`.
  Values gradients_under(const Tensor& weights) const;

  Graph graph;
  Values inputs;
  Arrays arrays;
  Value output;
};

void expect_values_and_gradients(const OpCase& op_case, const EachSession& sessions);

/// With NaN, infinite and huge inputs.
void expect_special_values(const OpCase& op_case, const EachSession& sessions);

}  // namespace covey::test
