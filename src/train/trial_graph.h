#pragma once

#include <string>
#include <vector>

#include "base/integers.h"
#include "covey/trial.h"
#include "models/model_graph.h"
#include "runtime/binding.h"
#include "train/training_data.h"
#include "train/trunk.h"

namespace covey {

inline constexpr std::string_view kTrainPrefix = "train_";
inline constexpr std::string_view kValidationPrefix = "validation_";

/// What picks a trial's best epoch and a sweep's best trial.
struct Ranking {
  /// As a trial knows it, such as "accuracy".
  std::string metric;
  bool on_validation = false;
  /// By default the metric's own.
  std::optional<nn::Goal> goal = std::nullopt;
  /// Whether each epoch counts as better than those before it, whatever it scores.
  bool prefers_latest = false;

  /// From a name with or without its prefix.
  static Ranking parse(std::string_view name, bool has_validation);

  /// As results have it, such as "validation_accuracy".
  std::string full_name() const;
};

struct BatchSize {
  std::int64_t rows;
  /// Of its sequences, if it has any.
  std::int64_t steps = 0;

  /// That of an input in such a batch.
  Shape shape_of(const Value& input) const {
    const Shape shape = input.shape().with(0, rows);
    return shape.is_known() ? shape : shape.with(1, steps);
  }

  auto operator<=>(const BatchSize&) const = default;
};

/// A trial with its functions run: all that training it needs, and none of the caller's code.
struct TrialGraph {
  /// The inference side. Its graph holds the training side too.
  ModelGraph model;
  Objective training = {};
  Update update = {};
  /// The optimizer's variable.
  const Node* learning_rate = nullptr;

  std::int64_t batch_size = 0;
  std::int64_t epochs = 0;
  std::int64_t seed = 0;
  Ranking ranking = {};
  /// Whether a sample's output in training depends on the others of its batch.
  bool has_batch_statistics = false;
  Weights start_from = {};
  std::int64_t patience = 0;
  Trunk trunk = {};
  /// Only if the data has groups: how each is trained, with its epochs filled in; and the variable
  /// that says how many steps of the schedule one of its steps is.
  std::optional<GroupTraining> per = std::nullopt;
  const Node* pace = nullptr;
  /// Those that the schedule spans, which are fewer than `epochs` if a resumed run was given more.
  std::int64_t schedule_epochs = 0;
  /// The batches in a step; and if they are several, the variable with the rows of an epoch.
  std::int64_t accumulate = 1;
  const Node* epoch_rows = nullptr;
  /// For each variable that holds a moving average, the one that training changes.
  std::map<const Node*, const Node*> latest_weights = {};

  std::int64_t shards = 1;
  Precision precision = Precision::f32;

  nn::Goal goal() const { return ranking.goal.value_or(model.metrics.at(ranking.metric).goal); }

  /// A run that gives `outputs` for a batch of that `size`, whose fields are in the order of
  /// their names, with the trunk's features after them; and that takes a step of training if
  /// `trains`.
  Signature signature(const std::vector<Value>& outputs, BatchSize size, bool trains) const;
};

/// Checks the trial, and builds it for training and for inference on one set of variables: in a
/// new graph, or in that of a session that is `reused`.
TrialGraph build_trial_graph(Trial trial, TrainingData& data, const Ranking& ranking,
                             std::int64_t memory_limit, const std::optional<Graph>& reused);

/// The optimizer's steps in an epoch, for a `Trial` or a `TrialGraph`.
std::int64_t steps_per_epoch(const auto& trial, std::int64_t samples) {
  return divide_up(divide_up(samples, trial.batch_size), trial.accumulate);
}

/// `trial` with the schedule that it would have if it trained for `epochs`.
Trial with_schedule_of(Trial trial, std::int64_t epochs, const TrainingData& data);

/// Builds only the inference side, with new variables.
ModelGraph build_inference_graph(Trial trial, TrainingData& data, const Ranking& ranking);

/// The usual size if that takes little memory, and else no more than training's.
std::int64_t batch_size_for_inference(const ModelGraph& model, std::int64_t in_training);

}  // namespace covey
