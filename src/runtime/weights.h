#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <tuple>

#include "covey/weights.h"
#include "graph/graph_state.h"

namespace covey {

namespace data {
class Preprocessing;
}

/// What a model's folder calls its weights.
inline constexpr const char* kWeightsFile = "weights.safetensors";

/// What is known of the model that some weights were trained in.
struct ModelOrigin {
  std::shared_ptr<const data::Preprocessing> preprocessing;
  /// The names of those nearest to its input and to its output.
  std::string first_weight = {};
  std::string last_weight = {};
  std::map<std::string, Provenance::Adapter> adapters = {};
};

/// Tensors in other types than their own, each made once, so that trials can share them. Any number
/// of threads may call it.
class Conversions {
 public:
  Tensor of(const Tensor& tensor, DType dtype);

 private:
  std::mutex mutex_;
  /// With the original, which keeps its address from being used again.
  std::map<std::tuple<const void*, std::size_t, DType>, std::pair<Tensor, Tensor>> made_;
};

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
  std::optional<ModelOrigin> model = std::nullopt;
  std::shared_ptr<Conversions> conversions = std::make_shared<Conversions>();
};

/// Whether the part's options let its `tensor` restore a variable.
bool takes_from(const detail::WeightsPart& part, const std::string& tensor);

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
