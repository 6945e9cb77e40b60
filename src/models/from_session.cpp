// Makes a `Model` of a graph that the caller has built and trained.

#include <algorithm>

#include "base/fail.h"
#include "covey/session.h"
#include "models/model_state.h"

namespace covey {
namespace {

/// With the side of each branch that is for inference.
ModelGraph without_training_flags(ModelGraph model) {
  return rewritten(std::move(model), [](const Node& node) {
    return node.op == Op::branch ? std::optional(node.inputs[2]) : std::nullopt;
  });
}

void refuse_training_layers(const ModelGraph& model,
                            const std::vector<detail::LayerRecord>& built) {
  for (const Node* node : ancestors(model.roots())) {
    const auto is_its_training_layer = [&](const detail::LayerRecord& layer) {
      return layer.for_training && layer.path == node->label;
    };
    if (node->op == Op::moments ||
        (draws(node->op, node->attributes) && std::ranges::any_of(built, is_its_training_layer))) {
      fail<ArgumentError>(
          "{} was built for training, so it would not predict the same each time; build the "
          "network again under scope.reusing(), and give that output",
          node->label);
    }
  }
}

void require_batches(const ModelGraph& model) {
  for (const auto& [name, input] : model.inputs) {
    const Shape& shape = input.shape();
    if (shape.rank() == 0 || shape[0] != kAny || !shape.slice(2).is_known()) {
      fail<ShapeError>(
          "a model's inputs are batches of any size, with no other open axis but time; "
          "but \"{}\" has shape {}",
          name, shape);
    }
  }
  for (const auto& [name, output] : model.outputs) {
    if (output.shape().rank() == 0 || output.shape()[0] != kAny)
      fail<ShapeError>("output \"{}\" has shape {}, not a row for each sample", name,
                       output.shape());
  }
  const Shape& first = model.outputs.begin()->second.shape();
  if (!model.classes.empty() &&
      (model.outputs.size() > 1 || first[-1] != std::ssize(model.classes))) {
    fail<ShapeError>("{} classes need one output with a column for each, not of shape {}",
                     model.classes.size(), first);
  }
}

}  // namespace

Model Model::from_session(const Session& session, const NamedValues& outputs,
                          const FromSessionOptions& options) {
  if (outputs.empty()) fail<ArgumentError>("a model needs an output");
  GraphState& graph = session.graph().state();
  const auto value_of = [&](const Node& variable) { return session.get(graph.variable(variable)); };
  const ModelGraph given{.graph = session.graph(),
                         .outputs = outputs,
                         .metrics = options.metrics,
                         .classes = options.classes,
                         .layers = graph.building().layers,
                         .scales_bytes = false,
                         .provenance = graph.building().provenance};
  const auto model = std::make_shared<const ModelGraph>(
      without_training_flags(extract_model_graph(given, value_of)));
  refuse_training_layers(*model, given.layers);
  require_batches(*model);
  // In one call, so that they are all from between the same two runs.
  NamedTensors weights = session.weights();
  std::erase_if(weights, [&](const auto& entry) {
    return model->graph.state().find_variable(entry.first) == nullptr;
  });
  return Model(std::make_shared<ModelState>(model, std::move(weights)));
}

}  // namespace covey
