// Adds a model's adapters into the weights that they adapt.

#include <algorithm>

#include "base/fail.h"
#include "base/paths.h"
#include "covey/ops.h"
#include "graph/rewriting.h"
#include "models/average.h"
#include "models/model_state.h"
#include "runtime/evaluator.h"

namespace covey {
namespace {

/// The name of the variable that `edge` is, with or without a gradient; or "".
std::string variable_at(Edge edge) {
  const Node* node = edge.node->op == Op::stop_gradient ? edge.node->inputs[0].node : edge.node;
  return node->op == Op::variable ? node->label : "";
}

/// The path of the adapter whose output `node` adds to a product; or "".
std::string adapter_added_by(const Node& node) {
  if (node.op != Op::add || node.inputs[1].node->op != Op::matmul) return "";
  const std::string name = variable_at(node.inputs[1].node->inputs[1]);
  const std::string ending = std::string("/") + kLoraUp;
  return name.ends_with(ending) ? name.substr(0, name.size() - ending.size()) : "";
}

/// Without its adapters. A weight that is also used without its adapter is refused.
ModelGraph without_adapters(const ModelGraph& whole) {
  ModelGraph model = extract_model_graph(whole);
  const auto adapters = std::exchange(model.provenance.adapters, {});
  std::map<std::string, int> plain_uses;
  for (const Node* node : ancestors(model.roots())) {
    if (const auto found = adapters.find(adapter_added_by(*node)); found != adapters.end())
      --plain_uses[found->second.weight];
    for (const Edge input : node->inputs)
      plain_uses[variable_at(input)] += node->op == Op::stop_gradient ? 0 : 1;
  }
  for (const auto& [path, adapter] : adapters) {
    if (plain_uses[adapter.weight] != 0)
      fail<ArgumentError>("{} is also used without its adapter, so that cannot be merged into it",
                          adapter.weight);
  }
  return rewritten(std::move(model), [&](const Node& node) {
    return adapters.contains(adapter_added_by(node)) ? std::optional(node.inputs[0]) : std::nullopt;
  });
}

}  // namespace

Model Model::merge_adapters() const {
  state_->refuse_groups("each has its own adapters");
  if (!state_->members().empty()) {
    std::vector<Model> members;
    for (const Model& member : state_->members()) members.push_back(member.merge_adapters());
    return assemble(members, state_->shares(), state_->owners());
  }
  NamedTensors weights = state_->weights();
  for (const auto& [path, adapter] : state_->graph().provenance.adapters) {
    const auto down = weights.extract(join_path(path, kLoraDown));
    const auto up = weights.extract(join_path(path, kLoraUp));
    if (down.empty() || up.empty()) continue;  // The model was cut before it.
    const Graph graph;
    const double scale = adapter.alpha / static_cast<double>(up.mapped().shape()[0]);
    Tensor& weight = weights.at(adapter.weight);
    weight = Evaluator()(
        {graph.constant(weight) +
         matmul(graph.constant(down.mapped()), graph.constant(up.mapped())) * scale})[0];
  }
  return Model(std::make_shared<ModelState>(
      std::make_shared<const ModelGraph>(without_adapters(state_->graph())), std::move(weights)));
}

}  // namespace covey
