#pragma once

#include <set>
#include <string>
#include <vector>

#include "graph/graph_state.h"

namespace covey {

struct TrialGraph;
class FeatureStore;
class TrainingData;

/// The part of a trial's graph that training cannot change, and that is known before it starts.
struct Trunk {
  /// A value that depends on the trunk's weights and on one sample, and on nothing else.
  struct Feature {
    const Node* node;
    /// Its copy in the store, which is the same for all trials that compute it alike.
    const Node* stored;
  };

  /// The variables that are never assigned, and that start as a given tensor: that very tensor.
  NamedTensors weights = {};
  /// Otherwise the trial has its own copy of the weights, and no features.
  bool is_shared = false;
  /// Those that the rest of the graph reads. The trial takes them from its feed.
  std::vector<Feature> features = {};
  /// The fields of the data that the trial itself reads.
  std::set<std::string> fields = {};

  bool shares(const std::string& variable) const { return is_shared && weights.contains(variable); }
};

/// The trunk of a trial whose steps compute `outputs` and its update. It is shared if there is a
/// `store`, to which its features are then added.
Trunk find_trunk(const TrialGraph& trial, const std::vector<Value>& outputs, FeatureStore* store,
                 TrainingData& data);

/// The elements that an `element_count` node counts, or `kAny`.
std::int64_t known_count(const Node& node);

}  // namespace covey
