#pragma once

#include <string_view>

#include "covey/nn/losses.h"

namespace covey::nn {

/// A batch's loss before the division, so that batches can be added up with their right weights.
struct LossTerms {
  Value sum;
  Value weight;
  /// What `sum` adds up, with a row for each sample, and whether it is then negated.
  Value summands = {};
  bool is_negated = false;
  /// What `weight` adds up, unless all samples count the same in it.
  Value counts = {};
  /// A user's function has added means with different divisors, so `weight` only counts the rows.
  bool mixes_divisors = false;

  /// 0 if the weight is.
  Value mean() const;

  /// With each sample counting as much as its entry of `weights` [batch] says.
  LossTerms weighted_by(const Value& weights) const;
};

/// `weights` [batch] for each element of `batch`.
Value for_each_element(const Value& weights, const Value& batch);

/// Whether each label is among the `k` highest scores.
Value top_k_hits(const Value& scores, const Value& labels, std::int64_t k);

/// The sum and the number of `values`' elements.
LossTerms terms_of(const Value& values);

LossTerms loss_terms(const Value& logits, const Value& targets, const CrossEntropy& options,
                     const Value& lengths = {});
LossTerms loss_terms(const Value& logits, const Value& targets, const BinaryCrossEntropy& options);
LossTerms loss_terms(const Value& outputs, const Value& targets, const SquaredError& options);
LossTerms loss_terms(const Value& outputs, const Value& targets, const AbsoluteError& options);
LossTerms loss_terms(const Value& outputs, const Value& targets, const QuantileLoss& options);
LossTerms loss_terms(const Value& outputs, const Value& targets, const HuberLoss& options);
LossTerms loss_terms(const Value& logits, const Value& targets, const FocalLoss& options);
LossTerms loss_terms(const Value& logits, const Value& targets, const BinaryFocalLoss& options);

/// For what a caller's function gives: a row for each sample, or the mean over a batch of so many
/// `rows`, which leaves no summands. A mean that comes from a built-in loss keeps its divisor.
LossTerms terms_of_mean_or_rows(const Value& given, const Value& rows);

/// The position of the quantile that stands for a plain prediction.
std::int64_t nearest_to_median(const std::vector<double>& quantiles);

/// `targets` as `f32`, checked now and in every run to have the shape of `outputs`.
Value matching_targets(const Value& outputs, const Value& targets);

/// `labels` as booleans in the shape of `scores`, true at each label's class.
Value label_mask(const Value& scores, const Value& labels);

}  // namespace covey::nn
