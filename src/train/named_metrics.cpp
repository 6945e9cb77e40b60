#include "train/named_metrics.h"

#include <charconv>
#include <optional>

#include "base/names.h"
#include "graph/ops/internal_ops.h"

namespace covey {
namespace {

using detail::MetricKind;
using MakeMetric = nn::Metric (*)(const Value&, const Value&);

enum class Compares : std::uint8_t { numbers, scores, probabilities };

struct MetricRecipe {
  /// Null for the loss, perplexity, coverage and top-k accuracy.
  MakeMetric make;
  Compares compares;
};

constexpr Names<MetricRecipe, 13> kMetrics = {
    {{"loss", {nullptr, Compares::numbers}},
     {"accuracy", {nn::accuracy, Compares::scores}},
     {"top_5_accuracy", {nullptr, Compares::scores}},
     {"perplexity", {nullptr, Compares::scores}},
     {"balanced_accuracy", {nn::balanced_accuracy, Compares::scores}},
     {"f1", {nn::f1, Compares::scores}},
     {"iou", {nn::iou, Compares::scores}},
     {"roc_auc", {nn::roc_auc, Compares::probabilities}},
     {"average_precision", {nn::average_precision, Compares::probabilities}},
     {"mae", {nn::mae, Compares::numbers}},
     {"rmse", {nn::rmse, Compares::numbers}},
     {"r2", {nn::r2, Compares::numbers}},
     {"coverage", {nullptr, Compares::numbers}}}};

/// The k of "top_k_accuracy".
std::optional<std::int64_t> top_k_of(std::string_view name) {
  if (!name.starts_with("top_")) return std::nullopt;
  std::int64_t k = 0;
  const char* end = name.data() + name.size();
  const std::string_view rest(std::from_chars(name.data() + 4, end, k).ptr, end);
  return k > 0 && rest == "_accuracy" ? std::optional(k) : std::nullopt;
}

nn::Metric accuracy_of_steps(std::string_view name, const Comparison& comparison) {
  if (name != "accuracy")
    fail<ArgumentError>(
        "{} would count padding; sequence_cross_entropy has only loss, accuracy and perplexity",
        name);
  const Value hits = cast(equal(argmax(comparison.scores), comparison.labels), DType::f32);
  return nn::weighted_mean(sum(fill_padding(hits, comparison.lengths)), sum(comparison.lengths),
                           nn::Goal::maximize);
}

nn::Metric metric_of(MetricKind kind, nn::LossTerms terms, const Value& weights, nn::Goal goal) {
  if (!weights.empty()) terms = terms.weighted_by(weights);
  return {kind, {terms.sum, terms.weight}, goal};
}

nn::Metric share_where(const Value& holds, const Value& weights) {
  return metric_of(MetricKind::mean, nn::terms_of(cast(holds, DType::f32)), weights,
                   nn::Goal::maximize);
}

/// The share of targets from the lowest quantile to the highest, or up to the only one.
nn::Metric coverage_of(const Comparison& comparison) {
  if (comparison.quantiles.empty())
    fail<ArgumentError>("the metric coverage is for the loss quantile");
  Value is_covered = comparison.wanted <= slice(comparison.prediction, 1, -1);
  if (comparison.quantiles.size() > 1)
    is_covered =
        logical_and(is_covered, slice(comparison.prediction, 1, 0, 1) <= comparison.wanted);
  return share_where(is_covered, comparison.weights);
}

/// The prediction, or of quantiles the one that is nearest to the median.
Value estimate_of(const Comparison& comparison) {
  if (comparison.quantiles.empty()) return comparison.prediction;
  const std::int64_t middle = nn::nearest_to_median(comparison.quantiles);
  return slice(comparison.prediction, 1, middle, middle + 1);
}

nn::Metric metric_of_numbers(std::string_view name, MakeMetric make, const Comparison& comparison) {
  if (name == "coverage") return coverage_of(comparison);
  const Value estimate = estimate_of(comparison);
  nn::Metric metric = make(estimate, comparison.wanted);
  if (comparison.weights.empty()) return metric;
  if (metric.kind == MetricKind::r2) {
    metric.values.push_back(comparison.weights);
    return metric;
  }
  return metric_of(metric.kind,
                   name == "mae" ? nn::loss_terms(estimate, comparison.wanted, nn::AbsoluteError())
                                 : nn::loss_terms(estimate, comparison.wanted, nn::SquaredError()),
                   comparison.weights, metric.goal);
}

nn::Metric perplexity_of(const Comparison& comparison) {
  const bool has_logits = comparison.target_kind != data::TargetKind::probabilities;
  const Value logits = has_logits ? comparison.scores : log(comparison.scores);
  if (comparison.weights.empty())
    return nn::perplexity(logits, comparison.labels, comparison.lengths);
  return metric_of(MetricKind::exponential_mean,
                   nn::loss_terms(logits, comparison.labels, nn::CrossEntropy()),
                   comparison.weights, nn::Goal::minimize);
}

nn::Metric metric_of_classes(std::string_view name, const MetricRecipe& recipe,
                             const Comparison& comparison) {
  if (name == "perplexity") return perplexity_of(comparison);
  if (!comparison.lengths.empty()) return accuracy_of_steps(name, comparison);
  const Value& scores =
      recipe.compares == Compares::scores ? comparison.scores : comparison.probabilities;
  const Value& weights = comparison.weights;
  const std::optional<std::int64_t> k = top_k_of(name);
  if (!weights.empty() && (k || name == "accuracy"))
    return share_where(nn::top_k_hits(scores, comparison.labels, k.value_or(1)), weights);
  if (k) return nn::top_k_accuracy(scores, comparison.labels, *k);
  nn::Metric metric = recipe.make(scores, comparison.labels);
  if (!weights.empty())
    metric.values.push_back(reshape(nn::for_each_element(weights, comparison.labels), {kAny}));
  return metric;
}

}  // namespace

void require_metric_name(std::string_view name) {
  if (!top_k_of(name)) choose(kMetrics, "metric", name);
}

bool is_about_one_class(std::string_view metric) {
  return metric == "f1" || metric == "iou" || metric == "roc_auc" || metric == "average_precision";
}

nn::Metric averaged_metric(const Value& given, const Comparison& comparison) {
  const nn::LossTerms terms =
      nn::terms_of_mean_or_rows(given, element_count(comparison.prediction, {0}));
  if (terms.summands.empty() && !comparison.weights.empty())
    fail<ArgumentError>(
        "the samples have weights, so it must give a row for each, and not their mean");
  return metric_of(MetricKind::mean, terms, comparison.weights, nn::Goal::minimize);
}

nn::Metric make_metric(std::string_view name, const Comparison& comparison) {
  const MetricRecipe recipe =
      top_k_of(name) ? MetricRecipe{nullptr, Compares::scores} : choose(kMetrics, "metric", name);
  if (name == "loss") {
    const nn::LossTerms terms = comparison.weights.empty()
                                    ? comparison.loss
                                    : comparison.loss.weighted_by(comparison.weights);
    return nn::weighted_mean(terms.sum, terms.weight);
  }
  const bool takes_classes = recipe.compares != Compares::numbers;
  if ((takes_classes ? comparison.labels : comparison.wanted).empty()) {
    fail<ArgumentError>("the metric {} is for {}, which this loss does not predict", name,
                        takes_classes ? "classes" : "numbers");
  }
  return takes_classes ? metric_of_classes(name, recipe, comparison)
                       : metric_of_numbers(name, recipe.make, comparison);
}

}  // namespace covey
