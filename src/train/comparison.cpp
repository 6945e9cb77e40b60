#include "train/comparison.h"

#include <algorithm>
#include <optional>

#include "base/fail.h"
#include "base/options.h"
#include "covey/graph.h"
#include "data/sample_reader.h"
#include "graph/ops/internal_ops.h"
#include "models/model_graph.h"
#include "models/pixels.h"

namespace covey {
namespace {

/// `target` with samples of the shape `wanted`, if they differ by no more than a last axis of
/// size 1.
std::optional<Value> fitted(const Value& target, const Shape& wanted) {
  if (!data::same_but_for_channel(sample_of(target), wanted)) return std::nullopt;
  return reshape_samples(target, wanted);
}

Value fitted_to(const Value& output, const Value& target) {
  if (const auto result = fitted(scale_pixels(target), sample_of(output)))
    return cast(*result, DType::f32);
  fail<ShapeError>(
      "the model gives shape {}, but the targets have shape {}, and this loss needs them equal",
      output.shape(), target.shape());
}

template <OneOf<nn::CrossEntropy, nn::FocalLoss> Kind>
Comparison compare(const Kind& loss, const Value& logits, const Value& target) {
  const Shape sample = sample_of(logits);
  if (sample.rank() == 0 || sample[-1] == 1) {
    fail<ShapeError>(
        "cross_entropy needs an output for each class, but the model gives shape {}; with one "
        "output, use binary_cross_entropy for two classes or squared_error for numbers",
        logits.shape());
  }
  if (sample[-1] > data::kMostClasses) {
    fail<ShapeError>("the model gives {} classes, and the limit is {}", sample[-1],
                     data::kMostClasses);
  }
  Comparison result{softmax(logits), logits};
  result.probabilities = result.prediction;
  if (sample_of(target) == sample) {
    result.target_kind = data::TargetKind::distributions;
    result.labels = argmax(cast(target, DType::f32));
    result.loss = nn::loss_terms(logits, cast(target, DType::f32), loss);
    return result;
  }
  const auto labels = fitted(target, sample.slice(0, sample.rank() - 1));
  if (!labels) {
    fail<ShapeError>(
        "the model gives shape {}, but labels of shape {} need one more axis, of classes; is a "
        "flatten or a global pooling layer missing?",
        logits.shape(), target.shape());
  }
  result.target_kind = data::TargetKind::labels;
  result.labels = cast(*labels, DType::i32);
  result.loss = nn::loss_terms(logits, result.labels, loss);
  return result;
}

Comparison compare(const nn::SequenceCrossEntropy& loss, const Value& logits, const Value& target) {
  return compare(nn::CrossEntropy{loss.label_smoothing, loss.class_weights}, logits, target);
}

/// Each output counts as a decision of its own between two classes.
template <OneOf<nn::BinaryCrossEntropy, nn::BinaryFocalLoss> Kind>
Comparison compare(const Kind& loss, const Value& logits, const Value& target) {
  const Value wanted = fitted_to(logits, target);
  const Value both =
      concat({expand_dims(sigmoid(-logits), -1), expand_dims(sigmoid(logits), -1)}, -1);
  return {
      .prediction = sample_of(logits).size() == 1 ? reshape_samples(both, {2}) : sigmoid(logits),
      .scores = both,
      .probabilities = both,
      .labels = cast(wanted > 0.5, DType::i32),
      .loss = nn::loss_terms(logits, wanted, loss),
      .target_kind = data::TargetKind::probabilities};
}

/// No predicted quantile is below an earlier one. The loss takes the outputs as they are, so that
/// one that falls behind still gets a gradient.
Comparison compare(const nn::QuantileLoss& loss, const Value& output, const Value& target) {
  const auto wanted = fitted(cast(target, DType::f32), {1});
  if (!wanted)
    fail<ShapeError>("quantiles are for one target, but each sample has targets of shape {}",
                     sample_of(target));
  const nn::LossTerms terms = nn::loss_terms(output, *wanted, loss);
  std::vector<Value> columns;
  for (std::int64_t i = 0; i < output.shape()[1]; ++i) {
    const Value own = slice(output, 1, i, i + 1);
    columns.push_back(i == 0 ? own : maximum(columns.back(), own));
  }
  return {.prediction = concat(columns, 1),
          .wanted = *wanted,
          .loss = terms,
          .quantiles = loss.quantiles};
}

template <OneOf<nn::SquaredError, nn::AbsoluteError, nn::HuberLoss> NumericLoss>
Comparison compare(const NumericLoss& loss, const Value& output, const Value& target) {
  const Value wanted = fitted_to(output, target);
  return {.prediction = output, .wanted = wanted, .loss = nn::loss_terms(output, wanted, loss)};
}

Comparison compare(const std::monostate&, const Value&, const Value&) {
  fail<Error>("the loss was not resolved");
}

/// The loss takes the targets as they are, and each kind of metric is offered if the shapes allow
/// it.
Comparison compare(const nn::LossFunction& loss, const Value& output, const Value& target) {
  if (!loss) fail<ArgumentError>("the loss function is empty");
  const Value rows = element_count(output, {0});
  const Value value = loss(output, scale_pixels(target));
  at_place("the loss", [&] { refuse_crossed_samples(value, output, target); });
  Comparison result{.prediction = output, .loss = at_place("the loss", [&] {
                                            return nn::terms_of_mean_or_rows(value, rows);
                                          })};
  const Shape sample = sample_of(output);
  if (const auto wanted = fitted(scale_pixels(target), sample)) {
    result.wanted = *wanted;
  } else if (const auto labels = fitted(target, sample.slice(0, sample.rank() - 1))) {
    result.scores = output;
    result.probabilities = softmax(output);
    result.labels = cast(*labels, DType::i32);
  }
  return result;
}

}  // namespace

Comparison compare_under(const nn::Loss& loss, const Value& output, const Value& target) {
  return std::visit([&](const auto& kind) { return compare(kind, output, target); }, loss);
}

Comparison compare_steps(const nn::SequenceCrossEntropy& loss, const Value& logits,
                         const Value& target, const Value& lengths) {
  Comparison result = compare(loss, logits, target);
  const bool has_labels = result.target_kind == data::TargetKind::labels;
  result.loss = nn::loss_terms(logits, has_labels ? result.labels : cast(target, DType::f32),
                               nn::CrossEntropy{loss.label_smoothing, loss.class_weights}, lengths);
  result.lengths = lengths;
  return result;
}

Comparison compare_standardised(const nn::Loss& loss, const Value& output, const Value& target,
                                const data::Preprocessing& preprocessing) {
  const Value mean = target_scale(target.graph(), preprocessing.target_means);
  const Value deviation = target_scale(target.graph(), preprocessing.target_deviations);
  Comparison result = compare_under(loss, output, (target - mean) / deviation);
  const std::int64_t targets = std::max(mean.shape().size(), deviation.shape().size());
  if (targets > 1 && output.shape()[-1] != targets) {
    fail<ShapeError>(
        "the model gives shape {} for {} targets, so nothing says in whose units each output is; "
        "reshape it so that the targets are its last axis",
        output.shape(), targets);
  }
  result.prediction = result.prediction * deviation + mean;
  if (!result.wanted.empty()) result.wanted = fitted_to(result.wanted, target);
  return result;
}

void refuse_crossed_samples(const Value& given, const Value& outputs, const Value& targets) {
  const auto comes_from = [](Edge edge, const Value& source) {
    return std::ranges::count(ancestors({&edge, 1}), edge_of(source).node) > 0;
  };
  for (const Node* node : ancestors(std::vector{edge_of(given)})) {
    if (node->inputs.size() != 2 || node->outputs[0].shape != Shape{kAny, kAny}) continue;
    const Edge a = node->inputs[0];
    const Edge b = node->inputs[1];
    const auto [low, high] = std::minmax({a.type().shape.rank(), b.type().shape.rank()});
    const bool is_column_and_list =
        low == 1 && high == 2 &&
        (a.type().shape == Shape{kAny, 1} || b.type().shape == Shape{kAny, 1});
    if (is_column_and_list && comes_from(a, outputs) != comes_from(b, outputs) &&
        comes_from(a, targets) != comes_from(b, targets)) {
      fail<ShapeError>(
          "shapes {} and {} broadcast, which pairs each output with every sample's target; it is "
          "given outputs {} and targets {}, so add or drop an axis, as with x[:, 0]",
          a.type().shape, b.type().shape, outputs.shape(), targets.shape());
    }
  }
}

Comparison with_classes_swapped(Comparison comparison) {
  const Value order = comparison.scores.graph().constant(Tensor({2}, {1, 0}));
  comparison.scores = gather(comparison.scores, order, -1);
  comparison.probabilities = gather(comparison.probabilities, order, -1);
  comparison.labels = 1 - comparison.labels;
  return comparison;
}

}  // namespace covey
