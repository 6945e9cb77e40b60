#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "train/checkpoint.h"
#include "train/trial_graph.h"

namespace covey {

/// Makes models of a trial's weights, and keeps that of its best epoch.
class TrialModels {
 public:
  /// Gives a variable's value in host memory.
  using ValueOf = std::function<Tensor(const Node& variable)>;

  /// `graph` must outlive this.
  explicit TrialModels(const TrialGraph& graph) : graph_(graph) {}

  /// The very tensors of the variables that a model holds. Unless they are finite, that is a
  /// `DivergenceError` which names the `epoch`.
  NamedTensors weights_in(const ValueOf& value_of, std::int64_t epoch);

  /// Of what `weights_in` gave. It `copies` those that training may go on to change.
  Model model_of(NamedTensors weights, bool copies) const;

  const std::optional<Model>& best() const { return best_; }
  void keep_as_best(NamedTensors weights, bool copies) {
    best_ = model_of(std::move(weights), copies);
  }

  /// Gives a checkpoint that has its variables the best weights that differ from those.
  void save_best(Checkpoint& checkpoint) const;

  /// Completes a checkpoint's variables with the trunk's, and takes its best weights. Throws a
  /// `DataError` if the variables are not the graph's.
  void restore(Checkpoint& checkpoint);

 private:
  const TrialGraph& graph_;
  std::shared_ptr<const ModelGraph> model_graph_;
  std::optional<Model> best_;
};

}  // namespace covey
