#include "models/model_graph.h"

#include <algorithm>

#include "graph/ops/custom.h"

namespace covey {

std::vector<Edge> ModelGraph::roots() const {
  std::vector<Edge> roots;
  for (const auto& [name, output] : outputs) roots.push_back(graph.state().edge(output));
  for (const auto& [name, metric] : metrics) {
    for (const Value& value : metric.values) roots.push_back(graph.state().edge(value));
  }
  return roots;
}

Value target_scale(const Graph& graph, const std::vector<double>& numbers) {
  if (std::ranges::count(numbers, numbers[0]) < std::ssize(numbers))
    return graph.constant(Tensor({std::ssize(numbers)}, numbers));
  return graph.constant(Tensor(Shape(), std::vector{numbers[0]}));
}

ModelGraph extract_model_graph(const ModelGraph& model,
                               const std::function<Tensor(const Node&)>& value_of,
                               const Replacements& replacements) {
  ModelGraph copy{{},
                  {},
                  model.outputs,
                  model.metrics,
                  model.classes,
                  model.target_kind,
                  {},
                  model.preprocessing,
                  {},
                  model.batch_size,
                  model.quantiles,
                  model.scales_bytes,
                  model.provenance};
  GraphState& graph = copy.graph.state();
  std::map<const Node*, const Node*> copies;
  std::map<Edge, Edge> replaced;
  for (const auto& [edge, build] : replacements) replaced[edge] = edge_of(build(copy.graph));
  const auto copy_of = [&](Edge edge) {
    return replaced.contains(edge) ? replaced.at(edge) : Edge{copies.at(edge.node), edge.output};
  };
  for (const Node* original : ancestors(model.roots())) {
    Node node = *original;
    for (Edge& input : node.inputs) input = copy_of(input);
    if (node.op == Op::custom && node.custom->name() == kWatchName) {
      replaced.emplace(Edge{original}, node.inputs[0]);
      continue;
    }
    node.initial = {};  // A model's variables are given their weights, and never initialised.
    if (node.op == Op::variable && !is_saved(node.role))
      node = {.op = Op::constant, .outputs = node.outputs, .constant = value_of(*original)};
    const Node* added = copies[original] = &graph.add(std::move(node));
    if (added->op == Op::input) copy.inputs[added->label] = graph.value({added});
  }

  for (auto& [name, output] : copy.outputs) output = graph.value(copy_of(edge_of(output)));
  for (auto& [name, metric] : copy.metrics) {
    for (Value& value : metric.values) value = graph.value(copy_of(edge_of(value)));
  }
  for (const detail::LayerRecord& layer : model.layers) {
    if (copies.contains(layer.output.node))
      copy.layers.push_back({layer.path, layer.kind, copy_of(layer.output)});
  }
  graph.building().layers = copy.layers;
  if (!model.raw_output.empty()) copy.raw_output = graph.value(copy_of(edge_of(model.raw_output)));
  return copy;
}

ModelGraph rewritten(ModelGraph model, const Rewriting::Replace& replace) {
  const Rewriting rewriting(model.graph.state(), model.roots(), replace);
  for (auto& [name, output] : model.outputs) output = rewriting(output);
  for (auto& [name, metric] : model.metrics) {
    for (Value& value : metric.values) value = rewriting(value);
  }
  for (detail::LayerRecord& layer : model.layers) layer.output = rewriting(layer.output);
  if (!model.raw_output.empty()) model.raw_output = rewriting(model.raw_output);
  return extract_model_graph(model);
}

}  // namespace covey
