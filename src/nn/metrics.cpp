// Every metric has two values: a sum and a weight; scores and labels, with one row for each
// sample; or errors and targets, likewise. Those of rows may have the rows' weights as a third.

#include "covey/nn/metrics.h"

#include <numeric>

#include "base/bounds.h"
#include "base/fail.h"
#include "covey/graph.h"
#include "graph/graph_state.h"
#include "graph/ops/internal_ops.h"
#include "nn/loss_terms.h"

namespace covey::nn {
namespace {

Metric mean_of(const LossTerms& terms, Goal goal) {
  return weighted_mean(terms.sum, terms.weight, goal);
}

Metric share_of(const Value& hits) {
  return mean_of(terms_of(cast(hits, DType::f32)), Goal::maximize);
}

/// 0, 1, 2 and so on, for the classes of `scores`.
Value class_numbers(const Value& scores) {
  std::vector<std::int32_t> classes(scores.shape()[-1]);
  std::iota(classes.begin(), classes.end(), 0);
  return scores.graph().constant(Tensor({scores.shape()[-1]}, classes));
}

/// `labels` as `i32`, made to pass the checks of their shape and range in every run.
Value checked_labels(std::string_view metric, const Value& scores, const Value& labels) {
  return at_place(metric, [&] {
    const Value one_each = argmax(cast(label_mask(scores, labels), DType::i32));
    return reshape_like(gather(class_numbers(scores), cast(labels, DType::i32)), one_each);
  });
}

Metric over_rows(detail::MetricKind kind, std::string_view name, const Value& scores,
                 const Value& labels) {
  const Value checked = checked_labels(name, scores, labels);
  return {kind,
          {reshape(scores, {kAny, scores.shape()[-1]}), reshape(checked, {kAny})},
          Goal::maximize};
}

Metric of_sums(detail::MetricKind kind, const Value& sum, const Value& weight, Goal goal) {
  return {kind,
          {across_shards(sum, ShardRule::Kind::sum), across_shards(weight, ShardRule::Kind::sum)},
          goal};
}

}  // namespace

Metric weighted_mean(const Value& sum, const Value& weight, Goal goal) {
  if (sum.shape().rank() != 0 || weight.shape().rank() != 0) {
    fail<ShapeError>(
        "weighted_mean: the sum and the weight must be scalars, but have shapes {} and {}",
        sum.shape(), weight.shape());
  }
  const Value total = cast(sum, DType::f32);
  return of_sums(detail::MetricKind::mean, total, cast(weight, DType::f32), goal);
}

Metric accuracy(const Value& scores, const Value& labels) {
  const Value checked = checked_labels("accuracy", scores, labels);
  return share_of(equal(argmax(scores), checked));
}

Value top_k_hits(const Value& scores, const Value& labels, std::int64_t k) {
  kCount.check("k", k);
  const Value own = sum(select(label_mask(scores, labels), scores, 0), {-1}, true);
  const Value earlier = class_numbers(scores) < expand_dims(cast(labels, DType::i32), -1);
  const Value ahead = logical_not(select(earlier, scores < own, scores <= own));
  return sum(cast(ahead, DType::i32), {-1}) < static_cast<double>(k);
}

Metric top_k_accuracy(const Value& scores, const Value& labels, std::int64_t k) {
  return at_place("top_k_accuracy", [&] { return share_of(top_k_hits(scores, labels, k)); });
}

Metric balanced_accuracy(const Value& scores, const Value& labels) {
  return over_rows(detail::MetricKind::balanced_accuracy, "balanced_accuracy", scores, labels);
}

Metric f1(const Value& scores, const Value& labels) {
  return over_rows(detail::MetricKind::f1, "f1", scores, labels);
}

Metric iou(const Value& scores, const Value& labels) {
  return over_rows(detail::MetricKind::iou, "iou", scores, labels);
}

Metric roc_auc(const Value& probabilities, const Value& labels) {
  return over_rows(detail::MetricKind::roc_auc, "roc_auc", probabilities, labels);
}

Metric average_precision(const Value& probabilities, const Value& labels) {
  return over_rows(detail::MetricKind::average_precision, "average_precision", probabilities,
                   labels);
}

Metric perplexity(const Value& logits, const Value& labels, const Value& lengths) {
  const LossTerms terms =
      at_place("perplexity", [&] { return loss_terms(logits, labels, CrossEntropy{}, lengths); });
  return of_sums(detail::MetricKind::exponential_mean, terms.sum, terms.weight, Goal::minimize);
}

Metric mae(const Value& outputs, const Value& targets) {
  return at_place("mae", [&] {
    return mean_of(loss_terms(outputs, targets, AbsoluteError{}), Goal::minimize);
  });
}

Metric rmse(const Value& outputs, const Value& targets) {
  const LossTerms terms =
      at_place("rmse", [&] { return loss_terms(outputs, targets, SquaredError{}); });
  return of_sums(detail::MetricKind::root_mean, terms.sum, terms.weight, Goal::minimize);
}

Metric r2(const Value& outputs, const Value& targets) {
  return at_place("r2", [&] {
    const Value wanted = matching_targets(outputs, targets);
    return Metric{
        detail::MetricKind::r2, {flatten(outputs - wanted), flatten(wanted)}, Goal::maximize};
  });
}

}  // namespace covey::nn
