#pragma once

// What other frameworks call the variables of a ready architecture, and how they lay them out.

#include <cstdint>
#include <string>
#include <vector>

#include "covey/tensor.h"
#include "graph/graph_state.h"

namespace covey::models {

enum class Dialect : std::uint8_t { covey, timm, torchvision, tensorlayer };

/// Where a variable's elements are in a file.
struct Origin {
  std::string variable;
  Shape shape;
  std::string tensor;
  Shape stored_shape;
  /// If there are `axes`, the tensor is seen as `view` and transposed by them.
  Shape view = {};
  std::vector<int> axes = {};
};

Dialect dialect_of(const NamedTensors& tensors);

/// For each variable of `graph`, which holds one whole architecture or its first layers.
std::vector<Origin> origins_of(const GraphState& graph, Dialect dialect);

}  // namespace covey::models
