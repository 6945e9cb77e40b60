#pragma once

#include <map>
#include <set>
#include <vector>

#include "covey/session.h"
#include "graph/graph_state.h"

namespace covey {

/// A run, short of its data.
struct Signature {
  struct Assignment {
    const Node* variable;
    Edge value;
  };
  struct Input {
    /// One of the graph's inputs, or a node whose `output` has been computed elsewhere.
    const Node* node;
    Shape shape;
    /// The value of a boolean scalar, which decides branches.
    bool flag = false;
    int output = 0;
  };

  std::vector<Edge> outputs = {};
  std::vector<Assignment> assignments = {};
  std::vector<Input> inputs = {};
  /// Variables that have no value yet. Reading one gives its initial value.
  std::set<const Node*> uninitialized = {};

  /// Nodes that are not computed, each with the earlier value that takes its place.
  std::map<const Node*, Edge> stand_ins = {};

  /// For a shard: where its rows start in the whole batch, which decides their random draws, and
  /// how many it has.
  std::int64_t first_row = 0;
  std::int64_t rows = 0;

  /// These check that the parts belong to `graph` and fit.
  void add_output(const GraphState& graph, const Value& output);
  void add_update(const GraphState& graph, const Update& update);
  void add_input(const GraphState& graph, const Value& input, const Shape& shape);

  /// Adds the outputs, the values to push, and the updates.
  void add_request(const GraphState& graph, const RunRequest& request);

  /// Adds `inputs`, and returns their tensors in the inputs' types.
  std::vector<Tensor> feed(const GraphState& graph, const std::vector<FedInput>& fed);

  /// Null if it is not among the inputs.
  const Input* find_fed(const Node& node) const;

  /// Throws unless `input` is among the inputs.
  const Input& require_fed(const Node& input) const;

  /// Numbers that are equal for two signatures of one graph exactly when those are.
  std::vector<std::int64_t> key() const;
};

}  // namespace covey
