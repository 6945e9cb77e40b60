#include "covey/nn/losses.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "base/axis.h"
#include "base/bounds.h"
#include "base/fail.h"
#include "covey/graph.h"
#include "graph/graph_state.h"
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

void require_labels(const Value& scores, const Value& labels) {
  const Shape wanted = scores.shape().slice(0, scores.shape().rank() - 1);
  if (labels.dtype() == DType::f32 || !compatible(labels.shape(), wanted)) {
    fail<ShapeError>("scores of shape {} need i32 labels of shape {}, but were given {} {}",
                     scores.shape(), wanted, labels.dtype(), labels.shape());
  }
}

/// The floor keeps the gradient finite for a power below 1.
Value focus_on(const Value& doubt, double gamma) { return pow(maximum(doubt, 1e-30), gamma); }

/// The mean over all axes but the first.
Value mean_of_rows(const Value& values) {
  if (values.shape().rank() == 0)
    fail<ShapeError>("the loss has no row for each sample, but is one number");
  return mean(merge_axes(values, 1, values.shape().rank()), {1});
}

}  // namespace

Value LossTerms::mean() const {
  return across_shards(sum / maximum(weight, std::numeric_limits<float>::min()),
                       mixes_divisors ? ShardRule::Kind::mixed : ShardRule::Kind::mean,
                       across_shards(weight, ShardRule::Kind::sum));
}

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
  require_labels(scores, labels);
  return same_shape(one_hot(cast(labels, DType::i32), classes, DType::boolean), scores);
}

namespace {

bool are_labels(const Value& targets, const Value& logits) {
  return targets.dtype() != DType::f32 || targets.shape().rank() != logits.shape().rank();
}

Value row_count(const Value& logits) {
  return logits.shape().rank() > 1 ? element_count(logits, leading_axes(logits))
                                   : logits.graph().constant(1);
}

/// With one summand for each label.
LossTerms terms_of_labels(const Value& logits, const Value& given, const CrossEntropy& options,
                          const Value& lengths) {
  const std::int64_t classes = class_count(logits);
  check_bounds(options);
  check_class_weights(options.class_weights, classes);
  require_labels(logits, given);
  const Value labels = cast(fill_padding(given, lengths), DType::i32);
  Value losses = fill_padding(label_loss(fill_padding(logits, lengths), labels), lengths);
  Value weight = lengths.empty() ? row_count(logits) : cast(sum(lengths), DType::f32);
  Value counts;
  if (!options.class_weights.empty()) {
    const Value class_weights = logits.graph().constant(Tensor({classes}, options.class_weights));
    counts = fill_padding(gather(class_weights, labels), lengths);
    losses = losses * counts;
    weight = sum(counts);
  }
  return {sum(losses), weight, -expand_dims(losses, -1), true, counts};
}

/// With a summand for each class.
LossTerms terms_by_class(const Value& padded_logits, const Value& padded_targets,
                         const CrossEntropy& options, const Value& lengths = {}) {
  const Value logits = fill_padding(padded_logits, lengths);
  const Value targets = fill_padding(padded_targets, lengths);
  const std::int64_t classes = class_count(logits);
  check_bounds(options);
  check_class_weights(options.class_weights, classes);
  const bool has_labels = are_labels(targets, logits);
  const Value exact = has_labels ? cast(label_mask(logits, targets), DType::f32)
                                 : matching_targets(logits, targets);

  Value shares = exact;
  if (options.label_smoothing > 0) {
    shares = shares * (1 - options.label_smoothing) +
             options.label_smoothing / static_cast<double>(classes);
  }
  Value weight = row_count(logits);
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

}  // namespace

LossTerms loss_terms(const Value& logits, const Value& targets, const CrossEntropy& options,
                     const Value& lengths) {
  if (!lengths.empty() && logits.shape().rank() != 3)
    fail<ShapeError>("takes logits [batch, time, classes], but was given {}", logits.shape());
  const bool fuses = are_labels(targets, logits) && options.label_smoothing == 0 &&
                     !GraphState::of(logits).building().composes;
  return (fuses ? terms_of_labels : terms_by_class)(logits, targets, options, lengths);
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

LossTerms loss_terms(const Value& outputs, const Value& targets, const HuberLoss& options) {
  check_bounds(options);
  const Value error = outputs - matching_targets(outputs, targets);
  const Value within = clip(error, -options.delta, options.delta);
  return terms_of(within * (error - within / 2));
}

LossTerms loss_terms(const Value& logits, const Value& targets, const FocalLoss& options) {
  check_bounds(options);
  LossTerms terms = terms_by_class(logits, targets, {0, options.class_weights});
  terms.summands = terms.summands * focus_on(-expm1(log_softmax(logits)), options.gamma);
  terms.sum = -sum(terms.summands);
  return terms;
}

LossTerms loss_terms(const Value& logits, const Value& targets, const BinaryFocalLoss& options) {
  check_bounds(options);
  check_class_weights(options.class_weights, 2);
  const Value positive = matching_targets(logits, targets);
  const Value doubt = positive * sigmoid(-logits) + (1 - positive) * sigmoid(logits);
  const Value terms =
      loss_terms(logits, targets, BinaryCrossEntropy()).summands * focus_on(doubt, options.gamma);
  const std::vector<double>& weights = options.class_weights;
  return terms_of(weights.empty() ? terms
                                  : terms * (weights[0] * (1 - positive) + weights[1] * positive));
}

LossTerms terms_of_mean_or_rows(const Value& given, const Value& rows) {
  if (given.shape().rank() == 0) {
    GraphState& graph = GraphState::of(given);
    const ShardRule rule = shard_rule_of_loss(graph, graph.edge(given));
    const bool mixes = rule.kind == ShardRule::Kind::mixed;
    const Node* divisor = rule.other.node;
    const bool is_by_rows = mixes || divisor == nullptr || divisor->op == Op::element_count;
    const Value weight = is_by_rows ? rows : graph.value(rule.other);
    return {.sum = cast(given, DType::f32) * weight, .weight = weight, .mixes_divisors = mixes};
  }
  if (given.shape()[0] != kAny)
    fail<ShapeError>("it must give a scalar, or a row for each sample, but gives shape {}",
                     given.shape());
  return terms_of(cast(given, DType::f32));
}

Value sample_losses(const Loss& loss, const Value& outputs, const Value& targets,
                    const Value& lengths) {
  const auto of_kind = [&]<class Kind>(const Kind& kind) -> Value {
    if (lengths.empty() == std::same_as<Kind, SequenceCrossEntropy>)
      fail<ArgumentError>("lengths go with a SequenceCrossEntropy, and only with that");
    if constexpr (std::same_as<Kind, std::monostate>) {
      fail<ArgumentError>("it needs a loss");
    } else if constexpr (std::same_as<Kind, LossFunction>) {
      return mean_of_rows(kind(outputs, targets));
    } else if constexpr (std::same_as<Kind, SequenceCrossEntropy>) {
      const CrossEntropy of_a_step{kind.label_smoothing, kind.class_weights};
      return -sum(loss_terms(outputs, targets, of_a_step, lengths).summands, {1, 2}) /
             maximum(lengths, 1);
    } else {
      const LossTerms terms = loss_terms(outputs, targets, kind);
      // Those that are negated have a last axis for the classes.
      return mean_of_rows(terms.is_negated ? -sum(terms.summands, {-1}) : terms.summands);
    }
  };
  return at_place("sample_losses", [&] { return std::visit(of_kind, loss); });
}

Value huber_loss(const Value& outputs, const Value& targets, const HuberLoss& options) {
  return at_place("huber_loss", [&] { return loss_terms(outputs, targets, options).mean(); });
}

Value focal_loss(const Value& logits, const Value& targets, const FocalLoss& options) {
  return at_place("focal_loss", [&] { return loss_terms(logits, targets, options).mean(); });
}

Value binary_focal_loss(const Value& logits, const Value& targets, const BinaryFocalLoss& options) {
  return at_place("binary_focal_loss", [&] { return loss_terms(logits, targets, options).mean(); });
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
