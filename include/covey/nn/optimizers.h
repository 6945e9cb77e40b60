#pragma once

// The optimizers follow PyTorch's formulas. Except in AdamW, `weight_decay` adds that multiple of
// each weight to its gradient.

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "covey/export.h"
#include "covey/nn/schedules.h"
#include "covey/scope.h"

namespace covey::nn {

/// Without momentum and decay, its step costs the same whatever the size of an embedding.
struct Sgd {
  double learning_rate = 0.01;
  double momentum = 0;
  bool nesterov = false;
  double weight_decay = 0;
};

struct Adam {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  /// Whether the rows of an embedding that a batch does not use are left as they are, with their
  /// moments. A step then costs the same whatever the embedding's size.
  bool lazy = false;
};

/// Adam, with each weight first multiplied by 1 - learning_rate × weight_decay.
struct AdamW {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0.01;
  /// As in `Adam`.
  bool lazy = false;
};

struct RmsProp {
  double learning_rate = 1e-3;
  /// Of the moving average of squared gradients.
  double decay = 0.99;
  double epsilon = 1e-8;
  double momentum = 0;
  double weight_decay = 0;
};

using Optimizer = std::variant<Adam, AdamW, Sgd, RmsProp>;

struct UpdateOptions {
  Schedule schedule = ConstantSchedule{};
  /// If above 0, all gradients are scaled so that their joint L2 norm is this at most.
  double clip_norm = 0;
  /// If above 0, each element of a gradient is first limited to this magnitude.
  double clip_value = 0;
  /// Factors on the learning rate of the variables that these patterns, as in `Scope`, pick from
  /// the root. Of several that pick one, the longest counts.
  std::map<std::string, double> learning_rate_scale = {};
};

/// One step of `optimizer`. Its state is declared in `scope`: "step", "learning_rate", and what it
/// keeps for each variable, under that variable's name.
COVEY_API Update apply(const Scope& scope, const Optimizer& optimizer,
                       const std::vector<Value>& gradients, const std::vector<Variable>& variables,
                       const UpdateOptions& options = {});

/// Moves the statistics of each batch norm, built for training, that `loss` depends on.
COVEY_API Update update_statistics(const Value& loss);

/// `gradients`, `apply` and `update_statistics` in one. Variables that are not trainable, or
/// that the loss does not depend on, are left alone.
COVEY_API Update minimize(const Scope& scope, const Optimizer& optimizer, const Value& loss,
                          const std::vector<Variable>& variables,
                          const UpdateOptions& options = {});

}  // namespace covey::nn
