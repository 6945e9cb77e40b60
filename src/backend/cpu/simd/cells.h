#pragma once

// One step of one row of a recurrent layer, but for its matrix products.

#include <cstdint>

#include "graph/ops/recurrent.h"

namespace covey::cpu {

struct CellStep {
  std::int64_t units;
  /// Comes as the product of the input and, but for a GRU, of the state. Leaves activated.
  float* gates;
  /// A GRU's product of the state.
  const float* recurrent;
  const float* bias;
  /// Gets an LSTM's earlier cell, or what a GRU's reset gate multiplies.
  float* extra;
  /// Is replaced by the next.
  float* state;
};

void advance_cell(CellKind cell, const CellStep& step);

struct CellStepGradient {
  std::int64_t units;
  /// What the step has left, and the output before it.
  const float* gates;
  const float* extra;
  const float* before;
  /// Comes as that of the state after the step. Leaves as that of the state before it, short of
  /// what goes through the recurrent weight.
  float* of_state;
  /// Of the product of the input, and of a GRU's product of the state.
  float* of_gates;
  float* of_recurrent;
};

void unwind_cell(CellKind cell, const CellStepGradient& step);

}  // namespace covey::cpu
