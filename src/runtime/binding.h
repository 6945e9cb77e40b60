#pragma once

#include <set>
#include <vector>

#include "backend/program.h"
#include "graph/graph_state.h"

namespace covey {

/// A run, short of its data.
struct Signature {
  struct Assignment {
    const Node* variable;
    Edge value;
  };
  struct Input {
    const Node* node;
    Shape shape;
  };

  std::vector<Edge> outputs = {};
  std::vector<Assignment> assignments = {};
  std::vector<Input> inputs = {};
  /// Variables that have no value yet. Reading one gives its initial value.
  std::set<const Node*> uninitialized = {};

  /// These check that the parts belong to `graph` and fit.
  void add_output(const GraphState& graph, const Value& output);
  void add_update(const GraphState& graph, const Update& update);
  void add_input(const GraphState& graph, const Value& input, const Shape& shape);
};

/// A program, and where each of its arguments comes from.
struct Binding {
  struct Argument {
    /// An input or a variable, or null for a constant.
    const Node* node;
    Tensor constant;
  };

  Program program;
  std::vector<Argument> arguments;
  bool draws = false;
};

/// Keeps the nodes that the run needs, and applies their shape rules to the sizes that are fed.
Binding bind_shapes(const Signature& signature);

/// The inputs that must be fed to compute `outputs`.
std::vector<const Node*> needed_inputs(const std::vector<Edge>& outputs);

}  // namespace covey
