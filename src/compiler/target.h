#pragma once

#include <cstddef>

#include "graph/op.h"

namespace covey {

/// How a back end computes one op.
struct KernelTraits {
  /// Whether it is computed element by element, and so needs no kernel of its own.
  bool is_elementwise = false;
  /// Whether its kernel can pass its output through elementwise ops before that reaches memory.
  bool takes_epilogue = false;
};

/// All that the compiler knows of the back end that it compiles for.
struct Target {
  KernelTraits (*traits_of)(Op op);
  /// The most inputs and outputs that the instructions of one kernel may have together.
  std::size_t most_fused_operands;
  /// Whether a matrix product can read its second operand transposed, as it can its first.
  bool reads_both_transposed;
};

}  // namespace covey
