#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "covey/nn/metrics.h"
#include "data/survey.h"
#include "graph/graph_state.h"
#include "graph/rewriting.h"

namespace covey {

inline constexpr std::int64_t kUsualPredictBatch = 128;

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
  /// Those of the graph's layers that are the model's. The graph may be growing on another thread.
  std::vector<detail::LayerRecord> layers = {};
  /// Of the training data.
  data::Preprocessing preprocessing = {};
  /// The logits or values that the output and the metrics come from, unless it has an objective.
  Value raw_output = {};
  /// How many samples it computes at a time, unless it is told.
  std::int64_t batch_size = kUsualPredictBatch;
  /// What the columns of its output stand for, if they are quantiles.
  std::vector<double> quantiles = {};
  /// Whether bytes that are given for an `f32` input are known to mean pixels from 0 to 1.
  bool scales_bytes = true;
  Provenance provenance = {};

  /// The outputs and the metrics' values.
  std::vector<Edge> roots() const;
};

/// The means or the deviations of targets, as a constant that goes along an output's last axis; or
/// as a scalar, if they are all the same.
Value target_scale(const Graph& graph, const std::vector<double>& numbers);

/// What stands for some values in a copy, built in the copy's graph.
using Replacements = std::map<Edge, std::function<Value(const Graph&)>>;

/// A copy in a new graph, with only the nodes that `roots()` depend on. Local variables and tables,
/// which are not among a model's weights, become constants of `value_of` them.
ModelGraph extract_model_graph(const ModelGraph& model,
                               const std::function<Tensor(const Node&)>& value_of = nullptr,
                               const Replacements& replacements = {});

/// An extracted copy, with what `replace` gives in the place of some nodes. It adds to the graph of
/// `model`, which nothing else may use.
ModelGraph rewritten(ModelGraph model, const Rewriting::Replace& replace);

/// What tells the records of a model's groups from any others.
struct StoredGroups {
  std::uint32_t checksum = 0;
  std::int64_t bytes = 0;

  bool operator==(const StoredGroups&) const = default;
};

/// What "model.json" holds: one graph, or those of an average's members.
struct ModelGraphs {
  std::vector<ModelGraph> members;
  /// One for each, or none if they count the same.
  std::vector<double> shares = {};
  /// By the place of each member that has any.
  std::map<std::size_t, StoredGroups> groups = {};
  /// As in `ModelState`.
  std::vector<std::string> owners = {};
  /// Whether the text of the tokenizer is left out, since it is kept elsewhere.
  bool lacks_tokenizer = false;
};

/// For graphs that were extracted or decoded.
std::string encode_model_graphs(const ModelGraphs& models);

/// Builds new graphs. Every node passes its shape rule again, so a damaged file cannot mislead a
/// kernel. `tokenizer` gives the text of one that was left out.
ModelGraphs decode_model_graphs(std::string_view text, const std::vector<CustomOp>& custom_ops,
                                const std::function<std::string()>& tokenizer = nullptr);

}  // namespace covey
