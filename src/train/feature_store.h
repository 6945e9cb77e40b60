#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "covey/precision.h"
#include "graph/graph_state.h"
#include "runtime/signature.h"

namespace covey {

class TrainingData;

/// The multiplications that a product or a convolution takes for one row; 0 for other ops.
double products_per_sample(const Node& node);

/// The run of a store's graph that gives `features` for so many `rows`.
Signature signature_of(const std::vector<const Node*>& features, std::int64_t rows,
                       std::int64_t steps);

/// `shape` with `size` for each that is open.
Shape with_open_sizes(const Shape& shape, std::int64_t size);

/// One feature of the first samples of a data set, for any number of threads.
class FeatureCache {
 public:
  FeatureCache(std::int64_t samples, std::size_t sample_bytes);

  /// Null unless it has been kept.
  const std::byte* find(std::int64_t sample) const;
  void keep(std::int64_t sample, const std::byte* bytes);

 private:
  enum class State : std::uint8_t { empty, filling, full };

  std::size_t sample_bytes_;
  std::shared_ptr<std::byte> memory_;
  std::vector<std::atomic<State>> states_;
};

/// The trunks of a sweep's trials as one graph, in which whatever they compute alike from the very
/// same weights is one node; and the features that have been kept. For the thread that sets trials
/// and waves up.
class FeatureStore {
 public:
  explicit FeatureStore(std::int64_t cache_bytes) : cache_bytes_left_(cache_bytes) {}

  const Graph& graph() const { return graph_; }

  /// The copy of `feature`, in which variables are constants of their `weights`.
  const Node& add(const Node& feature, const NamedTensors& weights, Precision precision);

  /// Whether this is the first call for that copy.
  bool is_first_use(const Node& stored) { return used_.insert(&stored).second; }

  /// One for each of `features`. New ones have room for up to `samples`, while the bytes last.
  std::vector<std::shared_ptr<FeatureCache>> caches(const TrainingData& data,
                                                    const std::vector<const Node*>& features,
                                                    std::int64_t samples);

 private:
  Graph graph_;
  /// By a text that tells each from any other.
  std::map<std::string, const Node*> nodes_;
  std::set<const Node*> used_;
  std::map<std::pair<const TrainingData*, const Node*>, std::shared_ptr<FeatureCache>> caches_;
  std::int64_t cache_bytes_left_;
};

inline std::size_t sample_bytes(const Node& node) {
  const auto& [dtype, shape] = node.outputs[0];
  return TensorType{dtype, shape.slice(1)}.byte_size();
}

}  // namespace covey
