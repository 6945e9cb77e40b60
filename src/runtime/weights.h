#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "covey/weights.h"
#include "graph/graph_state.h"

namespace covey {

namespace text {
class Vocabulary;
}

/// What a model's folder calls its weights.
inline constexpr const char* kWeightsFile = "weights.safetensors";

struct detail::WeightsPart {
  /// Nothing writes them.
  NamedTensors tensors;
  WeightsOptions options;
  /// For messages.
  std::string origin;
  /// The count of random draws, if a session saved them.
  std::optional<std::uint64_t> draws = std::nullopt;
  /// Variables and scopes that need not be among the tensors.
  std::vector<std::string> optional = {};
  /// If they are known to have been trained on text.
  std::shared_ptr<const text::Vocabulary> vocabulary = nullptr;
};

/// `weights` without a count of draws and what is in the scope `optimizer`, and free to lack the
/// variables `optional`.
Weights for_new_trial(const Weights& weights, const std::string& optimizer,
                      const std::vector<std::string>& optional);

/// Those of `variables` that a file without names holds: parameters and batch-norm statistics.
std::vector<const Node*> in_positional_order(std::vector<const Node*> variables);

/// What restoring is to do.
struct Restoration {
  /// In their variables' types.
  std::map<const Node*, Tensor> values;
  std::optional<std::uint64_t> draws;
  RestoreReport report;
};

/// Matches `weights` to the graph's saved variables, or throws a `DataError` with every difference.
Restoration match_weights(const Weights& weights, const GraphState& graph,
                          const RestoreOptions& options);

/// The contents of the file that `Session::save` writes.
std::string encode_session(const NamedTensors& weights, std::uint64_t draws);

}  // namespace covey
