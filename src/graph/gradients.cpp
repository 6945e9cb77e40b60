#include "graph/gradients.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/fail.h"
#include "covey/ops.h"
#include "graph/graph_state.h"
#include "graph/ops/internal_ops.h"

namespace covey {
namespace {

/// The edges through which a change in one of `sources` can reach later nodes.
std::set<Edge> influenced_edges(const std::vector<const Node*>& nodes, std::set<Edge> sources) {
  for (const Node* node : nodes) {
    if (node->op == Op::stop_gradient) continue;
    const auto data = node->inputs | std::views::take(definition_of(node->op).data_input_count);
    if (std::ranges::none_of(data, [&](Edge input) { return sources.contains(input); })) continue;
    for (int output = 0; output < std::ssize(node->outputs); ++output) {
      if (node->outputs[output].dtype == DType::f32) sources.insert({node, output});
    }
  }
  return sources;
}

/// Adds what `node` contributes to the gradients of its inputs.
void propagate(GraphState& graph, const Node& node, const std::set<Edge>& influenced,
               std::map<Edge, Value>& totals) {
  const auto reached = totals.lower_bound({&node, 0});
  if (reached == totals.end() || reached->first.node != &node) return;
  if (std::ranges::none_of(node.inputs, [&](Edge input) { return influenced.contains(input); })) {
    return;
  }
  const OpDefinition& definition = definition_of(node.op);
  if (definition.gradient_rule == nullptr) {
    fail<ArgumentError>("gradients: none can be taken through the op {}", definition.name);
  }

  const NodeLabel label(graph, node.label);
  Backward backward{{}, node.attributes, graph.value(reached->first), reached->second};
  for (const Edge input : node.inputs) backward.inputs.push_back(graph.value(input));
  const std::vector<Value> parts = definition.gradient_rule(backward);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].empty() || !influenced.contains(node.inputs[i])) continue;
    Value& total = totals[node.inputs[i]];
    total = total.empty() ? parts[i] : total + parts[i];
  }
}

}  // namespace

std::vector<Value> gradients_where_connected(const Value& loss, const std::vector<Value>& values) {
  if (loss.dtype() != DType::f32 || loss.shape().rank() != 0) {
    fail<ShapeError>(
        "gradients: the loss must be an f32 scalar, but is {} {}; take its mean or sum",
        loss.dtype(), loss.shape());
  }
  GraphState& graph = GraphState::of(loss);
  std::set<Edge> sources;
  for (const Value& value : values) {
    if (value.dtype() != DType::f32) {
      fail<ShapeError>("gradients: only f32 values have one, not {}", value.dtype());
    }
    sources.insert(graph.edge(value));
  }

  const Edge root = graph.edge(loss);
  const std::vector<const Node*> nodes = ancestors({&root, 1});
  const std::set<Edge> influenced = influenced_edges(nodes, std::move(sources));
  std::map<Edge, Value> totals = {{root, loss.graph().constant(1)}};
  std::for_each(nodes.rbegin(), nodes.rend(),
                [&](const Node* node) { propagate(graph, *node, influenced, totals); });

  std::vector<Value> result;
  result.reserve(values.size());
  for (const Value& value : values) result.push_back(totals[graph.edge(value)]);
  return result;
}

std::vector<Value> gradients(const Value& loss, const std::vector<Value>& values) {
  std::vector<Value> result = gradients_where_connected(loss, values);
  for (std::size_t i = 0; i < result.size(); ++i) {
    if (result[i].empty()) result[i] = broadcast_like(loss.graph().constant(0), values[i]);
  }
  return result;
}

std::vector<Value> gradients(const Value& loss, const std::vector<Variable>& variables) {
  return gradients(loss, std::vector<Value>(variables.begin(), variables.end()));
}

}  // namespace covey
