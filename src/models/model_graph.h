#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "covey/graph.h"
#include "covey/nn/metrics.h"
#include "data/survey.h"

namespace covey {

/// All of a model but its weights.
struct ModelGraph {
  Graph graph;
  /// Batches of the data's fields as they are stored, before any scaling.
  std::map<std::string, Value> inputs = {};
  std::map<std::string, Value> outputs = {};
  /// Includes "loss".
  std::map<std::string, nn::Metric> metrics = {};
  std::vector<std::string> classes = {};
  /// What "y" must hold. A model with an objective of its own makes no demands on its data.
  std::optional<data::TargetKind> target_kind = {};
};

/// The text of "model.json": the nodes that the outputs and metrics depend on, and no others.
std::string encode_model_graph(const ModelGraph& model);

/// Builds a new graph. Every node passes its shape rule again, so a damaged file cannot mislead a
/// kernel.
ModelGraph decode_model_graph(std::string_view text);

}  // namespace covey
