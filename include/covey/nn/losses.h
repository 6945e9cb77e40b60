#pragma once

// Each loss is a scalar: the mean over the batch. Outputs and targets are never broadcast.

#include <functional>
#include <variant>
#include <vector>

#include "covey/export.h"
#include "covey/value.h"

namespace covey::nn {

struct CrossEntropy {
  /// The share of each target that is spread evenly over all classes.
  double label_smoothing = 0;
  /// One for each class, or none. With labels, the mean is then weighted by their classes.
  std::vector<double> class_weights = {};
};

/// -Σ target log softmax(logits) over the last axis. `targets` are `i32` labels without that axis,
/// or `f32` probabilities with it.
COVEY_API Value cross_entropy(const Value& logits, const Value& targets,
                              const CrossEntropy& options = {});

/// As a trial's loss, this and the metrics leave out the steps past `sequence_length` of "x".
struct SequenceCrossEntropy {
  double label_smoothing = 0;
  std::vector<double> class_weights = {};
};

/// `cross_entropy` for `logits` [batch, time, classes], as the mean over the steps within each
/// row's length, or 0 if there are none. What lies past them is never read.
COVEY_API Value sequence_cross_entropy(const Value& logits, const Value& targets,
                                       const Value& lengths,
                                       const SequenceCrossEntropy& options = {});

struct BinaryCrossEntropy {
  /// Factors for the terms of class 0 and of class 1, or none.
  std::vector<double> class_weights = {};
};

/// -(t log sigmoid(logit) + (1 - t) log(1 - sigmoid(logit))), with targets t from 0 to 1.
COVEY_API Value binary_cross_entropy(const Value& logits, const Value& targets,
                                     const BinaryCrossEntropy& options = {});

struct SquaredError {};
COVEY_API Value squared_error(const Value& outputs, const Value& targets);

struct AbsoluteError {};
COVEY_API Value absolute_error(const Value& outputs, const Value& targets);

struct QuantileLoss {
  /// In rising order. As a trial's loss it takes one target, and an output for each of these.
  std::vector<double> quantiles = {0.1, 0.5, 0.9};
};

/// The pinball loss of `outputs` [batch, quantiles] against `targets` [batch, 1]: with e = target -
/// output, the larger of q e and (q - 1) e. It is least where the share q of targets lies below.
COVEY_API Value quantile_loss(const Value& outputs, const Value& targets,
                              const QuantileLoss& options = {});

struct HuberLoss {
  /// As a trial's loss on a table, it is in deviations of the targets.
  double delta = 1;
};

/// For each error e: e² / 2 up to `delta`, and delta (|e| - delta / 2) beyond.
COVEY_API Value huber_loss(const Value& outputs, const Value& targets,
                           const HuberLoss& options = {});

struct FocalLoss {
  double gamma = 2;
  std::vector<double> class_weights = {};
};

/// `cross_entropy` with each class's term times (1 - its probability)^gamma, so that samples which
/// are learnt count less.
COVEY_API Value focal_loss(const Value& logits, const Value& targets,
                           const FocalLoss& options = {});

struct BinaryFocalLoss {
  double gamma = 2;
  /// Factors for class 0 and for class 1, or none. The usual alpha is {1 - alpha, alpha}.
  std::vector<double> class_weights = {};
};

/// The same for `binary_cross_entropy`.
COVEY_API Value binary_focal_loss(const Value& logits, const Value& targets,
                                  const BinaryFocalLoss& options = {});

/// A loss of the caller's own. It gives the mean over the batch; or a value with a row for each
/// sample, whose mean is taken, and which can then go with weights of samples.
using LossFunction = std::function<Value(Value outputs, Value targets)>;

/// A trial's choice of loss. Left open, it is binary cross-entropy for a table's yes/no
/// labels, squared error for other `f32` targets, and else cross-entropy.
using Loss = std::variant<std::monostate, CrossEntropy, SequenceCrossEntropy, BinaryCrossEntropy,
                          SquaredError, AbsoluteError, LossFunction, QuantileLoss, HuberLoss,
                          FocalLoss, BinaryFocalLoss>;

/// Any loss for each sample, as [batch]: the mean over its outputs, pixels or steps, times any
/// class weights. `lengths` are for a `SequenceCrossEntropy`.
COVEY_API Value sample_losses(const Loss& loss, const Value& outputs, const Value& targets,
                              const Value& lengths = {});

}  // namespace covey::nn
