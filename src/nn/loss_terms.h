#pragma once

#include <string_view>

#include "covey/nn/losses.h"

namespace covey::nn {

/// A batch's loss before the division, so that batches can be added up with their right weights.
struct LossTerms {
  Value sum;
  Value weight;

  /// 0 if the weight is.
  Value mean() const;
};

/// The sum and the number of `values`' elements.
LossTerms terms_of(const Value& values);

LossTerms loss_terms(const Value& logits, const Value& targets, const CrossEntropy& options,
                     const Value& lengths = {});
LossTerms loss_terms(const Value& logits, const Value& targets, const BinaryCrossEntropy& options);
LossTerms loss_terms(const Value& outputs, const Value& targets, const SquaredError& options);
LossTerms loss_terms(const Value& outputs, const Value& targets, const AbsoluteError& options);

/// `targets` as `f32`, checked now and in every run to have the shape of `outputs`.
Value matching_targets(const Value& outputs, const Value& targets);

/// `labels` as booleans in the shape of `scores`, true at each label's class.
Value label_mask(const Value& scores, const Value& labels);

}  // namespace covey::nn
