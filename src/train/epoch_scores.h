#pragma once

#include <vector>

#include "nn/scoreboard.h"
#include "train/checkpoint.h"
#include "train/trial_graph.h"

namespace covey {

/// Adds a trial's metrics up over an epoch, in training and in validation.
class EpochScores {
 public:
  /// `graph` must outlive this.
  explicit EpochScores(const TrialGraph& graph);

  /// Takes in the outputs of a step.
  void add(const std::vector<Tensor>& outputs, bool trains) {
    (trains ? training_ : validation_).add(outputs);
  }

  /// The scores of one step of training by itself.
  Metrics of_step(std::span<const std::vector<Tensor>> shards) const;

  /// Returns the scores of the `epoch`, and starts afresh. A validation loss that is not finite is
  /// a `DivergenceError`.
  Metrics finish(std::int64_t epoch, bool has_validation);

  /// Whether the scores of an epoch beat those of the `best` one so far.
  bool are_better(const Metrics& scores, const Metrics& best) const;

  /// For a checkpoint within an epoch.
  void save(NamedTensors& tallies) const;
  void restore(const NamedTensors& tallies);

 private:
  const TrialGraph& graph_;
  nn::Scoreboard training_;
  nn::Scoreboard validation_;
};

}  // namespace covey
