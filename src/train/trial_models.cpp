#include "train/trial_models.h"

#include <algorithm>
#include <utility>

#include "base/checksum.h"
#include "base/dtype.h"
#include "base/fail.h"
#include "models/model_state.h"

namespace covey {
namespace {

void require_variables(const GraphState& graph, const NamedTensors& stored) {
  for (const Node* variable : graph.variables()) {
    const auto found = stored.find(variable->label);
    const auto& [dtype, shape] = variable->outputs[0];
    if (found == stored.end() || found->second.dtype() != dtype || found->second.shape() != shape)
      fail<DataError>("the checkpoint lacks {}, of shape {}", variable->label, shape);
  }
  if (stored.size() != graph.variables().size())
    fail<DataError>("the checkpoint has variables that the trial lacks");
}

}  // namespace

NamedTensors TrialModels::weights_in(const ValueOf& value_of, std::int64_t epoch) {
  const ModelGraph& whole = graph_.model;
  if (!model_graph_) {
    model_graph_ = std::make_shared<const ModelGraph>(extract_model_graph(
        whole, [&](const Node& variable) { return value_of(variable).clone(); }));
  }
  NamedTensors weights;
  for (const Node* variable : model_graph_->graph.state().variables()) {
    const std::string& name = variable->label;
    const Tensor& value = weights[name] = value_of(*whole.graph.state().find_variable(name));
    if (!graph_.trunk.shares(name) && find_not_finite(value) >= 0) {
      fail<DivergenceError>(
          "{} is no longer finite after epoch {}; try a lower learning rate or clip_norm", name,
          epoch);
    }
  }
  return weights;
}

Model TrialModels::model_of(NamedTensors weights, bool copies) const {
  for (auto& [name, weight] : weights) {
    if (copies && !graph_.trunk.shares(name)) weight = weight.clone();
  }
  return Model(std::make_shared<ModelState>(model_graph_, std::move(weights)));
}

void TrialModels::save_best(Checkpoint& checkpoint) const {
  if (!best_) return;
  for (const auto& [name, weight] : best_->state().weights()) {
    if (!graph_.trunk.shares(name) && bytes_of(weight) != bytes_of(checkpoint.variables.at(name)))
      checkpoint.best_weights[name] = weight;
  }
}

void TrialModels::restore(Checkpoint& checkpoint) {
  for (const auto& [name, weight] : graph_.trunk.weights) {
    if (graph_.trunk.is_shared || !checkpoint.variables.contains(name))
      checkpoint.variables[name] = weight;
  }
  require_variables(graph_.model.graph.state(), checkpoint.variables);
  NamedTensors best = std::exchange(checkpoint.best_weights, {});
  best.insert(checkpoint.variables.begin(), checkpoint.variables.end());
  if (checkpoint.best_epoch == 0) return;
  const auto value_of = [&](const Node& variable) { return best.at(variable.label); };
  keep_as_best(weights_in(value_of, checkpoint.best_epoch), false);
}

}  // namespace covey
