#include <algorithm>
#include <cmath>
#include <limits>

#include "base/axis.h"
#include "base/fail.h"
#include "base/portable_math.h"
#include "covey/nn/metrics.h"
#include "nn/cuts.h"
#include "nn/tally.h"

namespace covey::nn {
namespace {

using detail::Tally;
using RowWeights = std::span<const float>;

double weight_at(RowWeights weights, std::size_t row) { return weights.empty() ? 1 : weights[row]; }

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// The mean of the scores that are not NaN. Of two classes, `only_second` picks the positive one.
template <class Score>
double mean_score(std::int64_t count, bool only_second, const Score& score) {
  double total = 0;
  int defined = 0;
  for (std::int64_t index = only_second && count == 2 ? 1 : 0; index < count; ++index) {
    const double each = score(index);
    if (std::isnan(each)) continue;
    total += each;
    ++defined;
  }
  return defined == 0 ? kNaN : total / defined;
}

/// Returns the width of `rows`, which must have a row for each of `other`'s, and be as wide as any
/// before.
std::int64_t row_width(const Tensor& rows, const Tensor& other, std::int64_t width_so_far) {
  const Shape wanted{other.shape()[0], width_so_far > 0 ? width_so_far : kAny};
  if (!compatible(rows.shape(), wanted) || rows.shape()[1] == 0) {
    fail<ShapeError>("a metric was given shape {}, but needs {}", rows.shape(), wanted);
  }
  return rows.shape()[1];
}

void require_state(bool fits) {
  if (!fits) fail<DataError>("the stored state of a metric does not fit it");
}

/// For records that hold nothing but doubles.
template <class Record>
std::vector<double> flattened(const std::vector<Record>& records) {
  std::vector<double> numbers(records.size() * (sizeof(Record) / sizeof(double)));
  std::ranges::copy(std::as_bytes(std::span(records)),
                    std::as_writable_bytes(std::span(numbers)).begin());
  return numbers;
}

template <class Record>
void unflatten(std::span<const double> numbers, std::vector<Record>& records) {
  require_state(numbers.size_bytes() % sizeof(Record) == 0);
  records.resize(numbers.size_bytes() / sizeof(Record));
  std::ranges::copy(std::as_bytes(numbers), std::as_writable_bytes(std::span(records)).begin());
}

class MeanTally final : public Tally {
 public:
  explicit MeanTally(detail::MetricKind kind) : kind_(kind) {}

  void add(const Tensor& sum, const Tensor& weight, RowWeights) override {
    sum_ += sum.item();
    weight_ += weight.item();
  }

  double value() const override {
    const double mean = sum_ / weight_;
    if (kind_ == detail::MetricKind::exponential_mean) return portable::exp(mean);
    return kind_ == detail::MetricKind::root_mean ? std::sqrt(mean) : mean;
  }

  std::vector<double> state() const override { return {sum_, weight_}; }

  void restore(std::span<const double> state) override {
    require_state(state.size() == 2);
    sum_ = state[0];
    weight_ = state[1];
  }

 private:
  detail::MetricKind kind_;
  double sum_ = 0;
  double weight_ = 0;
};

class ConfusionTally final : public Tally {
 public:
  explicit ConfusionTally(detail::MetricKind kind) : kind_(kind) {}

  void add(const Tensor& scores, const Tensor& labels, RowWeights weights) override {
    classes_.resize(row_width(scores, labels.reshape({labels.size()}), std::ssize(classes_)));
    std::span<const float> rest = scores.values<float>();
    std::size_t row = 0;
    for (const std::int32_t label : labels.values<std::int32_t>()) {
      const double weight = weight_at(weights, row++);
      if (label < 0 || label >= std::ssize(classes_))
        fail<DataError>("a metric was given the label {}", label);
      const auto predicted = std::ranges::max_element(rest.first(classes_.size())) - rest.begin();
      classes_[label].actual += weight;
      classes_[predicted].predicted += weight;
      if (predicted == label) classes_[label].correct += weight;
      rest = rest.subspan(classes_.size());
    }
  }

  double value() const override {
    const bool is_recall = kind_ == detail::MetricKind::balanced_accuracy;
    return mean_score(std::ssize(classes_), !is_recall, [&](std::int64_t index) {
      const auto& [actual, predicted, correct] = classes_[index];
      if (kind_ == detail::MetricKind::iou) return correct / (actual + predicted - correct);
      return is_recall ? correct / actual : 2 * correct / (actual + predicted);
    });
  }

  std::vector<double> state() const override { return flattened(classes_); }
  void restore(std::span<const double> state) override { unflatten(state, classes_); }

 private:
  struct Counts {
    double actual = 0;
    double predicted = 0;
    double correct = 0;
  };

  detail::MetricKind kind_;
  std::vector<Counts> classes_;
};

/// Keeps every score, for the exact area under the ROC or the precision-recall curve.
class RankingTally final : public Tally {
 public:
  RankingTally(bool roc, bool is_weighted) : roc_(roc), is_weighted_(is_weighted) {}

  void add(const Tensor& scores, const Tensor& labels, RowWeights weights) override {
    weights_.insert(weights_.end(), weights.begin(), weights.end());
    classes_ = row_width(scores, labels.reshape({labels.size()}), classes_);
    const auto new_scores = scores.values<float>();
    const auto new_labels = labels.values<std::int32_t>();
    scores_.insert(scores_.end(), new_scores.begin(), new_scores.end());
    labels_.insert(labels_.end(), new_labels.begin(), new_labels.end());
  }

  double value() const override {
    if (std::ranges::any_of(scores_, [](float score) { return std::isnan(score); })) return kNaN;
    return mean_score(classes_, true, [&](std::int64_t index) { return area(index); });
  }

  std::vector<double> state() const override {
    std::vector<double> numbers = {static_cast<double>(classes_)};
    numbers.insert(numbers.end(), labels_.begin(), labels_.end());
    numbers.insert(numbers.end(), weights_.begin(), weights_.end());
    numbers.insert(numbers.end(), scores_.begin(), scores_.end());
    return numbers;
  }

  void restore(std::span<const double> state) override {
    require_state(!state.empty() && state[0] >= 0 && state[0] < static_cast<double>(state.size()));
    classes_ = static_cast<std::int64_t>(state[0]);
    const std::size_t row = classes_ + (is_weighted_ ? 2 : 1);
    require_state((state.size() - 1) % row == 0);
    const auto labels = state.subspan(1, (state.size() - 1) / row);
    const auto weights = state.subspan(1 + labels.size(), is_weighted_ ? labels.size() : 0);
    labels_.assign(labels.begin(), labels.end());
    weights_.assign(weights.begin(), weights.end());
    scores_.assign(weights.end(), state.end());
  }

 private:
  double area(std::int64_t positive_class) const {
    std::vector<RankedSample> samples(labels_.size());
    for (std::size_t i = 0; i < samples.size(); ++i) {
      samples[i] = {scores_[i * classes_ + positive_class], labels_[i] == positive_class,
                    static_cast<float>(weight_at(weights_, i))};
    }
    const Cuts cuts(std::move(samples));
    return roc_ ? cuts.roc_auc() : cuts.average_precision();
  }

  bool roc_;
  bool is_weighted_;
  std::int64_t classes_ = 0;
  std::vector<float> scores_;
  std::vector<std::int32_t> labels_;
  std::vector<float> weights_;
};

/// Welford's update keeps the variance exact for targets with a large mean.
class R2Tally final : public Tally {
 public:
  void add(const Tensor& errors, const Tensor& targets, RowWeights weights) override {
    columns_.resize(row_width(errors, targets, row_width(targets, errors, std::ssize(columns_))));
    const auto error = errors.values<float>();
    const auto target = targets.values<float>();
    for (std::size_t i = 0; i < target.size(); ++i) {
      Column& column = columns_[i % columns_.size()];
      const double distance = target[i] - column.mean;
      const double weight = weight_at(weights, i / columns_.size());
      if (weight == 0) continue;
      column.count += weight;
      column.mean += weight * distance / column.count;
      column.spread += weight * distance * (target[i] - column.mean);
      column.squared_error += weight * error[i] * error[i];
    }
  }

  double value() const override {
    return mean_score(std::ssize(columns_), false, [&](std::int64_t index) {
      const Column& column = columns_[index];
      return column.spread > 0 ? 1 - column.squared_error / column.spread : kNaN;
    });
  }

  std::vector<double> state() const override { return flattened(columns_); }
  void restore(std::span<const double> state) override { unflatten(state, columns_); }

 private:
  struct Column {
    double count = 0;
    double mean = 0;
    double spread = 0;
    double squared_error = 0;
  };

  std::vector<Column> columns_;
};

std::unique_ptr<Tally> make_tally(detail::MetricKind kind, bool is_weighted) {
  switch (kind) {
    case detail::MetricKind::balanced_accuracy:
    case detail::MetricKind::f1:
    case detail::MetricKind::iou: return std::make_unique<ConfusionTally>(kind);
    case detail::MetricKind::roc_auc:
    case detail::MetricKind::average_precision:
      return std::make_unique<RankingTally>(kind == detail::MetricKind::roc_auc, is_weighted);
    case detail::MetricKind::r2: return std::make_unique<R2Tally>();
    default: return std::make_unique<MeanTally>(kind);
  }
}

}  // namespace

Meter::Meter(const Metric& metric)
    : kind_(metric.kind),
      is_weighted_(metric.values.size() == 3),
      tally_(make_tally(kind_, is_weighted_)) {}

Meter::Meter(Meter&& other) noexcept = default;
Meter& Meter::operator=(Meter&& other) noexcept = default;
Meter::~Meter() = default;

void Meter::add(std::span<const Tensor> batch) {
  if (const std::size_t count = is_weighted_ ? 3 : 2; batch.size() != count)
    fail<ArgumentError>("a meter takes a metric's {} values, but was given {}", count,
                        batch.size());
  if (is_weighted_ && batch[2].shape() != batch[0].shape().slice(0, 1))
    fail<ShapeError>("a metric was given weights of shape {}, not one a row", batch[2].shape());
  tally_->add(batch[0], batch[1], is_weighted_ ? batch[2].values<float>() : RowWeights());
}

double Meter::value() const { return tally_->value(); }

void Meter::reset() { tally_ = make_tally(kind_, is_weighted_); }

}  // namespace covey::nn
