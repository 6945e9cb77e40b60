#pragma once

#include "covey/nn/losses.h"
#include "data/survey.h"
#include "nn/loss_terms.h"

namespace covey {

/// What metrics compare. The pairs that do not apply are empty.
struct Comparison {
  Value prediction;
  /// In the order of the probabilities, and cheaper.
  Value scores = {};
  Value probabilities = {};
  Value labels = {};
  Value wanted = {};
  nn::LossTerms loss = {};
  data::TargetKind target_kind = data::TargetKind::numbers;
  /// If only the steps within them count.
  Value lengths = {};
  /// Of the samples, unless they count the same. `loss` does not know of them.
  Value weights = {};
  /// What the columns of the prediction stand for, under that loss.
  std::vector<double> quantiles = {};
};

inline Shape sample_of(const Value& batch) { return batch.shape().slice(1); }

/// A model's `output` against a batch of targets, under a resolved loss.
Comparison compare_under(const nn::Loss& loss, const Value& output, const Value& target);

/// The same for a label at each step of padded rows.
Comparison compare_steps(const nn::SequenceCrossEntropy& loss, const Value& logits,
                         const Value& target, const Value& lengths);

/// The same for a model that learns standardised targets. Predictions and metrics stay in the
/// targets' units.
Comparison compare_standardised(const nn::Loss& loss, const Value& output, const Value& target,
                                const data::Preprocessing& preprocessing);

/// Throws if what a caller's function has `given` pairs each of `outputs` with each of `targets`,
/// as [batch, 1] beside [batch] does. That is never meant, and would train to nonsense.
void refuse_crossed_samples(const Value& given, const Value& outputs, const Value& targets);

/// With its two classes swapped, since metrics take class 1 for the positive one.
Comparison with_classes_swapped(Comparison comparison);

}  // namespace covey
