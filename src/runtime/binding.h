#pragma once

#include <vector>

#include "backend/backend.h"
#include "runtime/signature.h"

namespace covey {

/// A program, and where each of its arguments comes from.
struct Binding {
  struct Argument {
    /// An input or a variable, or null for a constant.
    const Node* node;
    Tensor constant;
    int output = 0;
  };

  Program program;
  std::vector<Argument> arguments;
  std::vector<CustomOp> custom_ops;
  bool draws = false;
};

/// Keeps the nodes that the run needs, and applies their shape rules to the sizes that are fed.
/// A fused op for which `backend` has no kernel becomes its decomposition.
Binding bind_shapes(const Signature& signature, const Backend& backend,
                    Precision precision = Precision::f32);

/// The nodes of the kind `leaf`, inputs or variables, that a run needs. Where a flag is not among
/// the signature's inputs, it needs both sides.
std::vector<const Node*> needed_leaves(const Signature& signature, Op leaf);

}  // namespace covey
