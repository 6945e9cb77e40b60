#include "train/trunk.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/axis.h"
#include "graph/ops/rules.h"
#include "runtime/weights.h"
#include "train/feature_store.h"
#include "train/trial_graph.h"

namespace covey {
namespace {

NamedTensors fixed_weights(const TrialGraph& trial) {
  const GraphState& graph = trial.model.graph.state();
  std::set<const Node*> assigned;
  for (const auto& [variable, value] : trial.update.assignments)
    assigned.insert(&graph.node_of(variable));
  const Restoration restored = match_weights(trial.start_from, graph, {});
  NamedTensors weights;
  for (const Node* variable : graph.variables()) {
    if (assigned.contains(variable) || !is_saved(variable->role) || variable == trial.learning_rate)
      continue;
    if (const auto found = restored.values.find(variable); found != restored.values.end()) {
      weights[variable->label] = found->second;
    } else if (variable->initial.node->op == Op::constant) {
      weights[variable->label] = variable->initial.node->constant;
    }
  }
  return weights;
}

/// An op that can fail stays with its trial, since an error in a feed reaches all its readers. An
/// embedding cannot, once all its ids have been seen.
bool may_leave_its_trial(const Node& node, TrainingData& data) {
  constexpr auto kStaying = std::array{Op::label_loss,          Op::branch,          Op::custom,
                                       Op::custom_gradient,     Op::gather_gradient, Op::one_hot,
                                       Op::sort_keys,           Op::find_keys,       Op::take_along,
                                       Op::take_along_gradient, Op::require_32_bits};
  if (draws(node.op, node.attributes)) return false;
  if (node.attributes.entries().contains("in_range")) return true;
  if (node.op != Op::gather) return std::ranges::find(kStaying, node.op) == kStaying.end();
  const Node& table = *node.inputs[0].node;
  const Node& ids = *node.inputs[1].node;
  if (node.attributes.entries().contains("first_place"))
    return node.attributes.integer("first_place") + data.longest() <= table.outputs[0].shape[0];
  return table.op == Op::variable && ids.op == Op::input && node.attributes.integer("axis") == 0 &&
         data.has_ids_below(ids.label, table.outputs[0].shape[0]);
}

/// What a node is computed from, if it is from nothing else.
struct Makeup {
  bool samples = false;
  bool weights = false;
  /// Whether a sample has been multiplied with weights, which makes it worth sharing.
  bool is_costly = false;
  /// Whether it has had a time axis of open size, and whether its padding has been left out.
  bool sequences = false;
  bool lengths = false;

  Makeup& operator|=(const Makeup& other) {
    return *this = {samples || other.samples, weights || other.weights,
                    is_costly || other.is_costly, sequences || other.sequences,
                    lengths || other.lengths};
  }
};

using Makeups = std::map<const Node*, Makeup>;

/// Whether each row of the output follows from the same row of the inputs that have rows.
bool keeps_rows_apart(const Node& node, const Makeups& earlier) {
  constexpr std::int64_t kSomeSteps = 64;
  const Shape& shape = node.outputs[0].shape;
  if (shape.rank() == 0 || shape[0] != kAny || std::ranges::count(shape, 0) > 0) return false;
  const bool picks_rows = node.op == Op::slice || node.op == Op::cumsum ||
                          (node.op == Op::gather && earlier.at(node.inputs[0].node).samples);
  if (picks_rows && resolve_axis(node.attributes.integer("axis"), node.inputs[0].type().shape) == 0)
    return false;
  constexpr auto kAlongLastAxis =
      std::array{Op::softmax, Op::log_softmax, Op::argsort, Op::take_along};
  if (shape.rank() == 1 && std::ranges::count(kAlongLastAxis, node.op) > 0) return false;
  // Any other op that mixes rows changes their number or their shape, or cannot take every number.
  const auto shape_with = [&](std::int64_t rows, std::int64_t steps) -> std::optional<Shape> {
    TensorTypes inputs;
    for (const Edge input : node.inputs) {
      Shape& own = inputs.emplace_back(input.type()).shape;
      own = with_open_sizes(earlier.at(input.node).samples ? own.with(0, rows) : own, steps);
    }
    try {
      return infer_types(node, inputs)[0].shape;
    } catch (const ShapeError&) {
      return std::nullopt;
    }
  };
  // One step that was sliced from an open axis has an open size too, which a `squeeze` needs as 1.
  const std::int64_t steps = shape_with(2, kSomeSteps) ? kSomeSteps : 1;
  const std::optional<Shape> two = shape_with(2, steps);
  return two && (*two)[0] == 2 && shape_with(3, steps) == two->with(0, 3);
}

std::optional<Makeup> makeup_of(const Node& node, const Makeups& earlier,
                                const NamedTensors& weights, TrainingData& data) {
  if (node.op == Op::input)
    return Makeup{.samples = true, .sequences = !node.outputs[0].shape.slice(1).is_known()};
  if (node.op == Op::variable)
    return weights.contains(node.label) ? std::optional(Makeup{.weights = true}) : std::nullopt;
  if (node.op == Op::element_count)
    return known_count(node) != kAny ? std::optional(Makeup()) : std::nullopt;
  if (node.outputs.size() != 1 && node.op != Op::recurrent) return std::nullopt;
  Makeup all;
  for (const Edge input : node.inputs) {
    const auto found = earlier.find(input.node);
    if (found == earlier.end()) return std::nullopt;
    all |= found->second;
  }
  if (node.op == Op::positions) return Makeup{.sequences = all.sequences};
  if (!may_leave_its_trial(node, data) || (all.samples && !keeps_rows_apart(node, earlier)))
    return std::nullopt;
  all.is_costly |= all.samples && all.weights && products_per_sample(node) > 0;
  all.lengths |= node.op == Op::sequence_mask || node.op == Op::zero_padding ||
                 (node.op == Op::recurrent && node.inputs[4].type().shape.rank() > 0);
  return all;
}

/// It must have one size for all samples, and not depend on how far a batch is padded.
bool may_be_feature(const Node& node, const Makeup& makeup) {
  return makeup.is_costly && node.outputs.size() == 1 &&
         node.outputs[0].shape.slice(1).is_known() && (!makeup.sequences || makeup.lengths);
}

bool is_initialised_from_data(const GraphState& graph) {
  std::vector<Edge> initials;
  for (const Node* variable : graph.variables()) initials.push_back(variable->initial);
  return std::ranges::count(ancestors(initials), Op::input, &Node::op) > 0;
}

/// The costly nodes and the inputs that `roots` read, other than through costly nodes.
std::vector<const Node*> find_frontier(const std::vector<Edge>& roots, const NamedTensors& weights,
                                       TrainingData& data) {
  const std::vector<const Node*> nodes = ancestors(roots);
  Makeups makeups;
  for (const Node* node : nodes) {
    if (const auto makeup = makeup_of(*node, makeups, weights, data)) makeups[node] = *makeup;
  }
  std::set<const Node*> read;
  for (const Edge root : roots) read.insert(root.node);
  std::vector<const Node*> frontier;
  for (const Node* node : nodes | std::views::reverse) {
    if (!read.contains(node)) continue;
    if (node->op == Op::input || (makeups.contains(node) && may_be_feature(*node, makeups[node]))) {
      frontier.push_back(node);
      continue;
    }
    for (int i = 0;
         i < std::min<int>(node->inputs.size(), definition_of(node->op).data_input_count); ++i)
      read.insert(node->inputs[i].node);
  }
  return frontier;
}

}  // namespace

std::int64_t known_count(const Node& node) {
  return counted_elements(node.inputs[0].type().shape, node.attributes);
}

Trunk find_trunk(const TrialGraph& trial, const std::vector<Value>& outputs, FeatureStore* store,
                 TrainingData& data) {
  const bool may_have_features =
      data.most_steps() == 0 || data.dataset().edition != data::Edition::first;
  Trunk trunk{.weights = fixed_weights(trial), .is_shared = store != nullptr};
  if (store != nullptr && may_have_features && !trunk.weights.empty() &&
      !is_initialised_from_data(trial.model.graph.state())) {
    std::vector<Edge> roots;
    std::ranges::transform(outputs, std::back_inserter(roots), edge_of);
    for (const auto& [variable, value] : trial.update.assignments) roots.push_back(edge_of(value));
    for (const Node* node : find_frontier(roots, trunk.weights, data)) {
      if (node->op == Op::input) {
        trunk.fields.insert(node->label);
      } else {
        trunk.features.push_back({node, &store->add(*node, trunk.weights, trial.precision)});
      }
    }
  }
  if (trunk.features.empty()) {
    for (const auto& [name, input] : trial.model.inputs) trunk.fields.insert(name);
  }
  return trunk;
}

}  // namespace covey
