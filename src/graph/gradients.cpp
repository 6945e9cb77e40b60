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

/// The side that some flags are taken to have.
using Sides = std::map<Edge, bool>;

/// Each flag doubles the walks. Past this many, both sides of a branch are computed instead.
constexpr std::size_t kMostSides = 4;

std::vector<Value> through_decomposition(const OpDefinition& definition, const Backward& fused);

/// Adds what `node` contributes to the gradients of its inputs.
void propagate(GraphState& graph, const Node& node, const std::set<Edge>& influenced,
               const Sides& sides, std::map<Edge, Value>& totals) {
  const auto reached = totals.lower_bound({&node, 0});
  if (reached == totals.end() || reached->first.node != &node) return;
  if (std::ranges::none_of(node.inputs, [&](Edge input) { return influenced.contains(input); })) {
    return;
  }
  const OpDefinition& definition = definition_of(node.op);
  if (definition.gradient_rule == nullptr && definition.decomposition == nullptr) {
    fail<ArgumentError>("gradients: none can be taken through the op {}", definition.name);
  }

  const NodeLabel label(graph, node.label.empty() ? "gradient" : node.label + " (gradient)");
  Backward backward{{}, node.attributes, graph.value(reached->first), reached->second};
  for (const Edge input : node.inputs) backward.inputs.push_back(graph.value(input));
  for (int i = 0; i < std::ssize(node.outputs); ++i)
    backward.outputs.push_back(graph.value({&node, i}));
  backward.gradients.resize(node.outputs.size());
  for (auto each = reached; each != totals.end() && each->first.node == &node; ++each)
    backward.gradients[each->first.output] = each->second;
  std::vector<Value> parts(node.inputs.size());
  if (node.op == Op::branch && sides.contains(node.inputs[0])) {
    parts[sides.at(node.inputs[0]) ? 1 : 2] = backward.gradient;
  } else if (definition.gradient_rule == nullptr) {
    parts = through_decomposition(definition, backward);
  } else {
    parts = definition.gradient_rule(backward);
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].empty() || !influenced.contains(node.inputs[i])) continue;
    Value& total = totals[node.inputs[i]];
    total = total.empty() ? parts[i] : total + parts[i];
  }
}

std::vector<Value> through_decomposition(const OpDefinition& definition, const Backward& fused) {
  GraphState& graph = GraphState::of(fused.output);
  // Each gets a node of its own, since one value may be several of the inputs.
  std::vector<Value> inputs;
  std::set<Edge> sources;
  for (const Value& input : fused.inputs)
    sources.insert(graph.edge(inputs.emplace_back(same_shape(input, input))));
  const std::vector<Value> outputs = definition.decomposition(inputs, fused.attributes);
  std::vector<Edge> roots;
  std::map<Edge, Value> totals;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!fused.gradients[i].empty())
      totals[roots.emplace_back(graph.edge(outputs[i]))] = fused.gradients[i];
  }
  std::vector<const Node*> nodes = ancestors_by_shape(roots);
  std::erase_if(nodes, [last = graph.edge(inputs.back()).node->id](const Node* node) {
    return node->id <= last;
  });
  const std::set<Edge> influenced = influenced_edges(nodes, std::move(sources));
  std::for_each(nodes.rbegin(), nodes.rend(),
                [&](const Node* node) { propagate(graph, *node, influenced, {}, totals); });
  for (Value& input : inputs) input = totals[graph.edge(input)];
  return inputs;
}

/// Walks back from `loss` once for each side of each flag, so that a run which is fed one side
/// computes nothing of the other.
std::vector<Value> walk_back(const Value& loss, const std::vector<Value>& values,
                             const std::vector<const Node*>& nodes,
                             const std::set<Edge>& influenced, Sides sides) {
  GraphState& graph = GraphState::of(loss);
  const auto undecided = std::ranges::find_if(nodes, [&](const Node* node) {
    return node->op == Op::branch && !sides.contains(node->inputs[0]);
  });
  std::vector<Value> result;
  if (undecided == nodes.end() || sides.size() == kMostSides) {
    std::map<Edge, Value> totals = {{graph.edge(loss), loss.graph().constant(1)}};
    std::for_each(nodes.rbegin(), nodes.rend(),
                  [&](const Node* node) { propagate(graph, *node, influenced, sides, totals); });
    for (const Value& value : values) result.push_back(totals[graph.edge(value)]);
    return result;
  }
  const Edge flag = (*undecided)->inputs[0];
  sides[flag] = true;
  result = walk_back(loss, values, nodes, influenced, sides);
  sides[flag] = false;
  const std::vector<Value> otherwise = walk_back(loss, values, nodes, influenced, sides);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (result[i].empty() && otherwise[i].empty()) continue;
    result[i] = branch(graph.value(flag), or_zeros(result[i], values[i]),
                       or_zeros(otherwise[i], values[i]));
  }
  return result;
}

/// A variable's gradient is a mean over shards, as its loss is. The rules are noted in the order in
/// which a run finishes those: each when the walk back has passed the variable's first use.
void note_shard_rules(GraphState& graph, Edge loss, const std::vector<Value>& values,
                      const std::vector<Value>& gradients, const std::vector<const Node*>& nodes) {
  const ShardRule of_loss = shard_rule_of_loss(graph, loss);
  if (of_loss.other.node != nullptr && !graph.shard_rule_of(loss))
    graph.note_shard_rule(loss, of_loss);
  std::map<const Node*, Value> of_variables;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Node* node = edge_of(values[i]).node;
    if (node->op == Op::variable && !gradients[i].empty()) of_variables[node] = gradients[i];
  }
  std::vector<Value> by_first_use;
  const auto use = [&](Edge edge) {
    if (const auto found = of_variables.extract(edge.node)) by_first_use.push_back(found.mapped());
  };
  for (const Node* node : nodes) std::ranges::for_each(node->inputs, use);
  use(loss);
  for (const Value& gradient : std::views::reverse(by_first_use))
    graph.note_shard_rule(graph.edge(gradient), of_loss);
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
  // This is the order in which the parts of a gradient are added.
  const std::vector<const Node*> nodes =
      (graph.building().composes ? ancestors : ancestors_by_shape)({&root, 1});
  std::vector<Value> result =
      walk_back(loss, values, nodes, influenced_edges(nodes, std::move(sources)), {});
  note_shard_rules(graph, root, values, result, nodes);
  return result;
}

std::vector<Value> gradients(const Value& loss, const std::vector<Value>& values) {
  std::vector<Value> result = gradients_where_connected(loss, values);
  std::ranges::transform(result, values, result.begin(), or_zeros);
  return result;
}

std::vector<Value> gradients(const Value& loss, const std::vector<Variable>& variables) {
  return gradients(loss, std::vector<Value>(variables.begin(), variables.end()));
}

}  // namespace covey
