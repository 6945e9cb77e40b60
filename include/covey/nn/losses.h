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

/// A loss of the caller's own: a scalar, the mean over the batch.
using LossFunction = std::function<Value(Value outputs, Value targets)>;

/// A trial's choice of loss. Left open, it is binary cross-entropy for a table's yes/no
/// labels, squared error for other `f32` targets, and else cross-entropy.
using Loss = std::variant<std::monostate, CrossEntropy, SequenceCrossEntropy, BinaryCrossEntropy,
                          SquaredError, AbsoluteError, LossFunction, QuantileLoss>;

}  // namespace covey::nn
