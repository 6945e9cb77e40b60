#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "covey/nn/layers.h"
#include "covey/nn/lora.h"
#include "covey/nn/losses.h"
#include "covey/nn/metrics.h"
#include "covey/nn/optimizers.h"
#include "covey/precision.h"
#include "covey/weights.h"

namespace covey {

/// What a trial computes from a batch.
struct Objective {
  /// What its `Model` predicts. Each has a row for each sample.
  NamedValues outputs;
  /// The scalar to minimise: a mean over the batch.
  Value loss;
  /// Unless one is named "loss", the loss is reported with each batch weighed by its rows.
  std::map<std::string, nn::Metric> metrics = {};
};

/// Builds an objective from a batch of each of the data's fields. Pixels come scaled to 0..1.
using ObjectiveFunction = std::function<Objective(Scope scope, const NamedValues& inputs)>;

/// What tells a trial from its neighbours, for tables of results.
using Setting = std::variant<bool, std::int64_t, double, std::string>;
using Settings = std::map<std::string, Setting>;

/// How each group's own model is trained, if the data was opened with `per`. All else is as for the
/// common model, whose schedule is stretched over the group's steps.
struct GroupTraining {
  /// 0 means as many as the trial has.
  std::int64_t epochs = 0;
  /// 0 means the optimizer's.
  double learning_rate = 0;
  /// A group with fewer training samples, or with none for validation, gets the common model.
  std::int64_t min_samples = 20;
  /// Otherwise it starts from the weights that the common model started from.
  bool from_common = true;

  bool operator==(const GroupTraining&) const = default;
};

/// One model to train. Its weights depend on these settings and the data, and on nothing else.
/// Its functions are called twice, to build for training and for inference, before training starts
/// and on the thread that calls `fit`.
struct Trial {
  /// From the field "x" to logits or values for the field "y".
  ModelFunction model = nullptr;
  nn::Loss loss = {};
  nn::Optimizer optimizer = nn::Adam{};
  std::int64_t batch_size = 32;
  std::int64_t epochs = 1;
  /// Decides initial weights, dropout and noise.
  std::int64_t seed = 0;
  nn::Schedule schedule = nn::ConstantSchedule{};
  double clip_norm = 0;
  double clip_value = 0;
  /// Reported beside the loss and the usual metric: "accuracy", "top_5_accuracy" (or any other k),
  /// "perplexity", "balanced_accuracy", "f1", "iou", "roc_auc", "average_precision", "mae",
  /// "rmse", "r2" or "coverage".
  std::vector<std::string> metrics = {};
  /// Instead of `model`, `loss` and `metrics`: any inputs, outputs, loss and metrics.
  ObjectiveFunction objective = nullptr;
  /// Passed on to the result; it has no effect on training.
  Settings settings = {};
  /// Weights to begin with, such as an earlier `Model`. Each of this model's variables must be
  /// among them or be ignored. The optimizer starts afresh.
  Weights start_from = {};
  /// Patterns, as in `Scope`, of the layers and variables that training leaves as they are.
  std::vector<std::string> freeze = {};
  /// If above 0, the trial is done once this many epochs have followed its best one.
  std::int64_t patience = 0;
  /// Factors on the learning rate of what these patterns pick, as in `nn::UpdateOptions`.
  std::map<std::string, double> learning_rate_scale = {};
  GroupTraining per = {};
  /// How many batches make one step of the optimizer and its schedule, as if they were one batch.
  /// An epoch's last step may have fewer.
  std::int64_t accumulate = 1;
  /// If above 0, the decay of a moving average of the weights after each step. That average is what
  /// is validated, and what the model gets.
  double average_weights = 0;
  /// If above 0, training blends each sample with another of its batch, and their losses likewise,
  /// by a share from the beta distribution with this alpha.
  double mixup = 0;
  /// More metrics, by names of the caller's choice.
  std::map<std::string, nn::MetricFunction> metric_functions = {};

  /// Adapters for the model's frozen dense layers, as `nn::with_lora` gives them.
  std::optional<nn::Lora> lora = std::nullopt;

  /// The parts that each batch is cut into, which the ranks of a `target` share. The weights depend
  /// on it, and never on the number of ranks.
  std::int64_t shards = 1;

  /// For its training and its validation. Its model predicts in `f32` unless told otherwise.
  Precision precision = Precision::f32;
};

}  // namespace covey
