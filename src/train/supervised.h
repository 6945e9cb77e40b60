#pragma once

// The short form of a trial: a model from "x" to "y", a loss, and metrics by name.

#include <string>
#include <vector>

#include "covey/trial.h"
#include "train/training_data.h"

namespace covey {

/// The trial's loss, or the usual one for the targets.
nn::Loss resolve_loss(const nn::Loss& loss, const data::Survey& targets);

/// Whether padded steps are left out.
bool masks_steps(const nn::Loss& loss);

bool predicts_quantiles(const nn::Loss& loss);

/// Whether the model's outputs are the logits of classes that exclude each other.
bool applies_softmax(const nn::Loss& loss);

/// Whether each output is the logit of a decision of its own.
bool applies_sigmoid(const nn::Loss& loss);

/// What ranks trials that have this (resolved) loss, unless the caller chooses.
std::string usual_metric(const nn::Loss& loss, const data::Survey& targets);

/// How many units a model's last layer needs.
std::int64_t outputs_needed(const nn::Loss& loss, const std::vector<data::Survey>& targets);

struct Supervised {
  Objective objective;
  /// The model's own output: logits or values.
  Value raw_output;
  std::vector<std::string> classes;
  data::TargetKind target_kind;
  std::vector<double> quantiles;
  /// What the sum of the batch's losses was divided by.
  Value loss_weight;
  /// The metrics whose functions do not say which way is better.
  std::vector<std::string> without_goal = {};
};

/// Builds the model on `inputs`, which are not yet scaled, and checks the targets against its
/// output.
Supervised build_supervised(const Trial& trial, const Scope& scope, const NamedValues& inputs,
                            const std::vector<data::Survey>& targets);

/// Whether the model's output stands for (target - mean) / deviation.
bool learns_standardised(const nn::Loss& loss, const data::Survey& targets);

}  // namespace covey
