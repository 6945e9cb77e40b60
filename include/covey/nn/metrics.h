#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "covey/export.h"
#include "covey/value.h"

namespace covey {

namespace detail {
class Tally;

/// How a metric's values from all batches become one number.
enum class MetricKind : std::uint8_t {
  mean,
  root_mean,
  balanced_accuracy,
  f1,
  roc_auc,
  average_precision,
  r2,
  exponential_mean,
  iou
};
}  // namespace detail

namespace nn {

enum class Goal : std::uint8_t { minimize, maximize };

/// A score over a whole data set, which does not depend on how that is cut into batches: the values
/// to compute for each batch, and the way to put them together. The functions below make them.
struct Metric {
  /// For Covey's own use.
  detail::MetricKind kind = detail::MetricKind::mean;
  std::vector<Value> values;
  Goal goal = Goal::minimize;
};

/// The total of the scalar `sum` over all batches, divided by that of `weight`.
COVEY_API Metric weighted_mean(const Value& sum, const Value& weight, Goal goal = Goal::minimize);

/// A trial's metric of the caller's own, from what the model predicts and from the targets. It
/// gives a `Metric`; or a value to be averaged, with a row for each sample or as their mean.
using MetricFunction = std::function<std::variant<Value, Metric>(Value predictions, Value targets)>;

// For classes, `scores` are [..., classes] and `labels` are `i32` [...]. The highest score, or the
// first of equal ones, is the prediction.

COVEY_API Metric accuracy(const Value& scores, const Value& labels);
COVEY_API Metric top_k_accuracy(const Value& scores, const Value& labels, std::int64_t k);

/// The mean recall of the classes that occur.
COVEY_API Metric balanced_accuracy(const Value& scores, const Value& labels);

/// Of class 1 if there are two, and else the mean over the classes that occur or are predicted.
COVEY_API Metric f1(const Value& scores, const Value& labels);

/// Intersection over union, over all samples and pixels together. Classes count as for `f1`.
COVEY_API Metric iou(const Value& scores, const Value& labels);

/// These rank samples against each other, exactly, so they take probabilities, not logits. They are
/// of class 1 if there are two, and else the mean of each class that occurs against the rest.
COVEY_API Metric roc_auc(const Value& probabilities, const Value& labels);
COVEY_API Metric average_precision(const Value& probabilities, const Value& labels);

/// e to the mean cross-entropy; with `lengths`, of only the steps of [batch, time] within them.
COVEY_API Metric perplexity(const Value& logits, const Value& labels, const Value& lengths = {});

// For numbers, `outputs` and `targets` have equal shapes.

COVEY_API Metric mae(const Value& outputs, const Value& targets);
COVEY_API Metric rmse(const Value& outputs, const Value& targets);

/// 1 - squared error / variance of the targets, averaged over the entries of a sample.
COVEY_API Metric r2(const Value& outputs, const Value& targets);

/// Puts a metric together in a loop of the caller's own. For one thread at a time.
class COVEY_API Meter {
 public:
  explicit Meter(const Metric& metric);
  Meter(Meter&& other) noexcept;
  Meter& operator=(Meter&& other) noexcept;
  ~Meter();

  /// Takes what a run gave for the metric's `values`.
  void add(std::span<const Tensor> batch);

  /// The score of all batches since the last `reset`. NaN if it has none, as for no batches.
  double value() const;

  void reset();

  /// For Covey's own use.
  detail::Tally& tally() const { return *tally_; }

 private:
  detail::MetricKind kind_;
  bool is_weighted_;
  std::unique_ptr<detail::Tally> tally_;
};

}  // namespace nn
}  // namespace covey
