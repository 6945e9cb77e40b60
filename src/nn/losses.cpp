#include "covey/nn/losses.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "base/axis.h"
#include "base/bounds.h"
#include "base/fail.h"
#include "covey/graph.h"
#include "graph/ops/internal_ops.h"
#include "nn/loss_terms.h"
#include "nn/options.h"

namespace covey::nn {
namespace {

void check_class_weights(const std::vector<double>& weights, std::int64_t classes) {
  if (!weights.empty() && std::ssize(weights) != classes) {
    fail<ArgumentError>("class_weights has {} numbers, but there are {} classes", weights.size(),
                        classes);
  }
  for (const double weight : weights) kNotNegative.check("a class weight", weight);
}

std::int64_t class_count(const Value& scores) {
  if (scores.shape().rank() == 0 || scores.shape()[-1] < 1) {
    fail<ShapeError>("scores need a last axis with a known number of classes, but have shape {}",
                     scores.shape());
  }
  return scores.shape()[-1];
}

}  // namespace

Value LossTerms::mean() const { return sum / maximum(weight, std::numeric_limits<float>::min()); }

LossTerms LossTerms::weighted_by(const Value& weights) const {
  const auto total = [&](const Value& batch) {
    return covey::sum(batch * for_each_element(weights, batch));
  };
  return {is_negated ? -total(summands) : total(summands),
          counts.empty() ? weight * covey::mean(weights) : total(counts)};
}

Value for_each_element(const Value& weights, const Value& batch) {
  const Shape ones(std::vector<std::int64_t>(batch.shape().rank() - 1, 1));
  return broadcast_like(reshape_samples(weights, ones), batch);
}

LossTerms terms_of(const Value& values) { return {sum(values), element_count(values), values}; }

Value matching_targets(const Value& outputs, const Value& targets) {
  if (!compatible(outputs.shape(), targets.shape())) {
    fail<ShapeError>(
        "outputs of shape {} and targets of shape {} must have equal shapes, for they are never "
        "broadcast",
        outputs.shape(), targets.shape());
  }
  return same_shape(cast(targets, DType::f32), outputs);
}

Value label_mask(const Value& scores, const Value& labels) {
  const std::int64_t classes = class_count(scores);
  const Shape wanted = scores.shape().slice(0, scores.shape().rank() - 1);
  if (labels.dtype() == DType::f32 || !compatible(labels.shape(), wanted)) {
    fail<ShapeError>("scores of shape {} need i32 labels of shape {}, but were given {} {}",
                     scores.shape(), wanted, labels.dtype(), labels.shape());
  }
  return same_shape(one_hot(cast(labels, DType::i32), classes, DType::boolean), scores);
}

LossTerms loss_terms(const Value& padded_logits, const Value& padded_targets,
                     const CrossEntropy& options, const Value& lengths) {
  if (!lengths.empty() && padded_logits.shape().rank() != 3)
    fail<ShapeError>("takes logits [batch, time, classes], but was given {}",
                     padded_logits.shape());
  const Value logits = fill_padding(padded_logits, lengths);
  const Value targets = fill_padding(padded_targets, lengths);
  const std::int64_t classes = class_count(logits);
  check_bounds(options);
  check_class_weights(options.class_weights, classes);
  const bool has_labels =
      targets.dtype() != DType::f32 || targets.shape().rank() != logits.shape().rank();
  const Value exact = has_labels ? cast(label_mask(logits, targets), DType::f32)
                                 : matching_targets(logits, targets);

  Value shares = exact;
  if (options.label_smoothing > 0) {
    shares = shares * (1 - options.label_smoothing) +
             options.label_smoothing / static_cast<double>(classes);
  }
  Value weight = logits.shape().rank() > 1 ? element_count(logits, leading_axes(logits))
                                           : logits.graph().constant(1);
  shares = fill_padding(shares, lengths);
  if (!lengths.empty()) weight = cast(sum(lengths), DType::f32);
  Value counts;
  if (!options.class_weights.empty()) {
    const Value class_weights = logits.graph().constant(Tensor({classes}, options.class_weights));
    shares = shares * class_weights;
    if (has_labels) counts = fill_padding(exact, lengths) * class_weights;
    if (has_labels) weight = sum(counts);
  }
  // A class that is ruled out, by a logit of -infinity, and is not wanted costs 0 rather than NaN.
  const Value log_probabilities = log_softmax(logits);
  const Value ruled_out = equal(log_probabilities, -std::numeric_limits<double>::infinity());
  const Value summands =
      shares * select(logical_and(ruled_out, equal(shares, 0)), 0, log_probabilities);
  return {-sum(summands), weight, summands, true, counts};
}

LossTerms loss_terms(const Value& logits, const Value& targets, const BinaryCrossEntropy& options) {
  check_class_weights(options.class_weights, 2);
  Value positive = matching_targets(logits, targets);
  Value negative = 1 - positive;
  if (!options.class_weights.empty()) {
    negative = negative * options.class_weights[0];
    positive = positive * options.class_weights[1];
  }
  return terms_of(positive * softplus(-logits) + negative * softplus(logits));
}

LossTerms loss_terms(const Value& outputs, const Value& targets, const SquaredError&) {
  return terms_of(square(outputs - matching_targets(outputs, targets)));
}

LossTerms loss_terms(const Value& outputs, const Value& targets, const AbsoluteError&) {
  return terms_of(abs(outputs - matching_targets(outputs, targets)));
}

LossTerms loss_terms(const Value& outputs, const Value& targets, const QuantileLoss& options) {
  const std::vector<double>& quantiles = options.quantiles;
  for (const double quantile : quantiles) kBetweenZeroAndOne.check("a quantile", quantile);
  if (quantiles.empty() ||
      std::ranges::adjacent_find(quantiles, std::greater_equal()) != quantiles.end())
    fail<ArgumentError>("quantiles must be one number or more, in rising order");
  const Shape row{std::ssize(quantiles)};
  if (outputs.shape().slice(1) != row) {
    fail<ShapeError>("{} quantiles need as many outputs for each sample, but there are {}",
                     quantiles.size(), outputs.shape());
  }
  const Value errors = matching_targets(slice(outputs, 1, 0, 1), targets) - outputs;
  return terms_of(errors * outputs.graph().constant(Tensor(row, quantiles)) + relu(-errors));
}

std::int64_t nearest_to_median(const std::vector<double>& quantiles) {
  const auto distance = [](double quantile) { return std::abs(quantile - 0.5); };
  return std::ranges::min_element(quantiles, {}, distance) - quantiles.begin();
}

Value quantile_loss(const Value& outputs, const Value& targets, const QuantileLoss& options) {
  return at_place("quantile_loss", [&] { return loss_terms(outputs, targets, options).mean(); });
}

Value cross_entropy(const Value& logits, const Value& targets, const CrossEntropy& options) {
  return at_place("cross_entropy", [&] { return loss_terms(logits, targets, options).mean(); });
}

Value sequence_cross_entropy(const Value& logits, const Value& targets, const Value& lengths,
                             const SequenceCrossEntropy& options) {
  const CrossEntropy of_a_step{options.label_smoothing, options.class_weights};
  return at_place("sequence_cross_entropy",
                  [&] { return loss_terms(logits, targets, of_a_step, lengths).mean(); });
}

Value binary_cross_entropy(const Value& logits, const Value& targets,
                           const BinaryCrossEntropy& options) {
  return at_place("binary_cross_entropy",
                  [&] { return loss_terms(logits, targets, options).mean(); });
}

Value squared_error(const Value& outputs, const Value& targets) {
  return at_place("squared_error",
                  [&] { return loss_terms(outputs, targets, SquaredError{}).mean(); });
}

Value absolute_error(const Value& outputs, const Value& targets) {
  return at_place("absolute_error",
                  [&] { return loss_terms(outputs, targets, AbsoluteError{}).mean(); });
}

}  // namespace covey::nn
