#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "models/model_state.h"
#include "train/batch_layout.h"

namespace covey {

/// What all groups of a trial start from. It never changes.
struct GroupStart {
  /// `given` must outlive it.
  GroupStart(const BuiltTrial& given, const Model& common_model);

  using Values = std::vector<std::pair<const Node*, Tensor>>;

  const BuiltTrial& trial;
  /// Without a trunk's features, since no two groups have the same samples.
  TrialGraph graph;
  /// The frozen weights.
  NamedTensors shared;
  /// All other variables as they were before the common model's training; and those that a group
  /// may have of its own, as they were after it.
  Values first;
  Values common;
};

/// Trains one group after another, on one set of variables. A group's weights depend on the common
/// model and on its own samples alone. For one thread at a time.
class GroupTrainer {
 public:
  /// `start` must outlive it.
  explicit GroupTrainer(const GroupStart& start);

  /// The group's record; or nothing, if it was stopped. What a group's samples or weights lead to
  /// is in the record, and what is wrong with the machine is thrown.
  std::optional<std::string> train(const GroupSamples& group, const std::stop_token& stop);

 private:
  struct Step {
    PreparedRun run;
    std::vector<Tensor> outputs;
  };

  /// Returns the weights to keep, if there are any. It returns early if it is stopped.
  NamedTensors search(const GroupSamples& group, GroupResult& result, const std::stop_token& stop);
  void begin(const GroupSamples& group);
  void train_epoch(const GroupSamples& group, std::int64_t epoch, const std::stop_token& stop);
  Metrics validate(const GroupSamples& group);
  NamedTensors copy_weights(std::int64_t epoch) const;
  void assign(const GroupStart::Values& values);
  const std::vector<Tensor>& run(const data::Source& source, bool trains);

  const GroupStart& start_;
  const TrialGraph& graph_;
  const data::Dataset& dataset_;
  const std::vector<std::string> field_names_;
  SessionState state_;
  std::unique_ptr<Stream> stream_;
  /// By whether they train.
  std::map<std::pair<bool, BatchSize>, Step> steps_;
  /// Of the next batch, and of the last.
  std::vector<data::Visit> visits_;
  data::IndexList order_;
};

}  // namespace covey
