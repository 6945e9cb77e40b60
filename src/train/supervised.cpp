#include "train/supervised.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/names.h"
#include "covey/graph.h"
#include "data/sample_reader.h"
#include "graph/ops/internal_ops.h"
#include "models/pixels.h"
#include "nn/loss_terms.h"

namespace covey {
namespace {

using Surveys = std::vector<data::Survey>;
using MetricFunction = nn::Metric (*)(const Value&, const Value&);

enum class Compares : std::uint8_t { numbers, scores, probabilities };

struct MetricRecipe {
  /// Null for the loss, and for top-k accuracy.
  MetricFunction make;
  Compares compares;
};

constexpr Names<MetricRecipe, 10> kMetrics = {
    {{"loss", {nullptr, Compares::numbers}},
     {"accuracy", {nn::accuracy, Compares::scores}},
     {"top_5_accuracy", {nullptr, Compares::scores}},
     {"balanced_accuracy", {nn::balanced_accuracy, Compares::scores}},
     {"f1", {nn::f1, Compares::scores}},
     {"roc_auc", {nn::roc_auc, Compares::probabilities}},
     {"average_precision", {nn::average_precision, Compares::probabilities}},
     {"mae", {nn::mae, Compares::numbers}},
     {"rmse", {nn::rmse, Compares::numbers}},
     {"r2", {nn::r2, Compares::numbers}}}};

/// The k of "top_k_accuracy".
std::optional<std::int64_t> top_k_of(std::string_view name) {
  if (!name.starts_with("top_")) return std::nullopt;
  std::int64_t k = 0;
  const char* end = name.data() + name.size();
  const std::string_view rest(std::from_chars(name.data() + 4, end, k).ptr, end);
  return k > 0 && rest == "_accuracy" ? std::optional(k) : std::nullopt;
}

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
};

Shape sample_of(const Value& batch) { return batch.shape().slice(1); }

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

Comparison compare(const nn::CrossEntropy& loss, const Value& logits, const Value& target) {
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

/// Each output counts as a decision of its own between two classes.
Comparison compare(const nn::BinaryCrossEntropy& loss, const Value& logits, const Value& target) {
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

template <class NumericLoss>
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
  if (value.shape().rank() != 0)
    fail<ShapeError>("the loss must be a scalar, but has shape {}", value.shape());
  Comparison result{.prediction = output, .loss = {value * rows, rows}};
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

/// `compare`, for a model that learns standardised targets. Predictions and metrics stay in the
/// targets' units.
Comparison compare_standardised(const nn::Loss& loss, const Value& output, const Value& target,
                                const data::Preparation& preparation) {
  const auto constant = [&](const std::vector<double>& numbers) {
    return target.graph().constant(
        Tensor(numbers.size() == 1 ? Shape() : Shape{std::ssize(numbers)}, numbers));
  };
  const Value mean = constant(preparation.target_means);
  const Value deviation = constant(preparation.target_deviations);
  Comparison result = std::visit(
      [&](const auto& kind) { return compare(kind, output, (target - mean) / deviation); }, loss);
  if (result.wanted.empty()) return result;
  result.prediction = result.prediction * deviation + mean;
  result.wanted = fitted_to(output, target);
  return result;
}

/// With its two classes swapped, since metrics take class 1 for the positive one.
Comparison with_classes_swapped(Comparison comparison) {
  const Value order = comparison.scores.graph().constant(Tensor({2}, {1, 0}));
  comparison.scores = gather(comparison.scores, order, -1);
  comparison.probabilities = gather(comparison.probabilities, order, -1);
  comparison.labels = 1 - comparison.labels;
  return comparison;
}

nn::Metric make_metric(std::string_view name, const Comparison& comparison) {
  const std::optional<std::int64_t> k = top_k_of(name);
  const MetricRecipe recipe =
      k ? MetricRecipe{nullptr, Compares::scores} : choose(kMetrics, "metric", name);
  if (name == "loss") return nn::weighted_mean(comparison.loss.sum, comparison.loss.weight);
  const bool takes_classes = recipe.compares != Compares::numbers;
  if ((takes_classes ? comparison.labels : comparison.wanted).empty()) {
    fail<ArgumentError>("the metric {} is for {}, which this loss does not predict", name,
                        takes_classes ? "classes" : "numbers");
  }
  if (k) return nn::top_k_accuracy(comparison.scores, comparison.labels, *k);
  if (!takes_classes) return recipe.make(comparison.prediction, comparison.wanted);
  return recipe.make(
      recipe.compares == Compares::scores ? comparison.scores : comparison.probabilities,
      comparison.labels);
}

bool classifies(const nn::Loss& loss) {
  return std::holds_alternative<nn::CrossEntropy>(loss) ||
         std::holds_alternative<nn::BinaryCrossEntropy>(loss);
}

bool is_about_one_class(std::string_view metric) {
  return metric == "f1" || metric == "roc_auc" || metric == "average_precision";
}

void check_loss_fits_classes(const nn::Loss& loss, const data::Survey& targets) {
  const std::vector<std::string>& classes = targets.preparation.classes;
  if (classes.empty() || std::holds_alternative<nn::LossFunction>(loss)) return;
  if (!classifies(loss)) {
    fail<ArgumentError>(
        "{}: its targets are classes, such as \"{}\", but the loss is for numbers; use "
        "cross_entropy, or "
        "list the target's column as numeric",
        targets.source_name, classes[0]);
  }
  if (classes.size() == 1)
    fail<DataError>("{}: has only one class, \"{}\", so there is nothing to learn",
                    targets.source_name, classes[0]);
}

}  // namespace

bool learns_standardised(const nn::Loss& loss, const data::Survey& targets) {
  return !classifies(loss) && !targets.preparation.target_means.empty();
}

nn::Loss resolve_loss(const nn::Loss& loss, const data::Survey& targets) {
  if (!std::holds_alternative<std::monostate>(loss)) return loss;
  if (targets.field.dtype == DType::f32 || targets.field.dtype == DType::u8)
    return nn::SquaredError{};
  return nn::CrossEntropy{};
}

std::string usual_metric(const nn::Loss& loss, const data::Survey& targets) {
  if (std::holds_alternative<nn::LossFunction>(loss)) return "loss";
  if (!classifies(loss)) return "rmse";
  const bool by_column =
      std::holds_alternative<nn::CrossEntropy>(loss) && targets.has_a_column_per_class();
  const double majority = by_column ? std::ranges::max(targets.means) : targets.majority_share();
  return majority > 0.8 ? "balanced_accuracy" : "accuracy";
}

std::int64_t outputs_needed(const nn::Loss& loss, const Surveys& targets) {
  const Shape& shape = targets[0].field.shape;
  if (!std::holds_alternative<nn::CrossEntropy>(loss) || targets[0].has_a_column_per_class()) {
    return shape.rank() == 0 ? 1 : shape[-1];
  }
  if (const auto named = std::ssize(targets[0].preparation.classes); named > 1) return named;
  double highest = 1;
  for (const data::Survey& survey : targets) {
    survey.require_labels(std::numeric_limits<std::int32_t>::max());
    highest = std::max(highest, survey.highest.value);
  }
  constexpr double kSureClasses = 1000;
  if (highest >= std::max(kSureClasses, 10 * static_cast<double>(targets[0].counts.size()))) {
    fail<DataError>(
        "{}: the targets go up to {} with only {} different values, which does not look like "
        "classes; "
        "use the loss squared_error, or give the last layer's units as a number",
        targets[0].source_name, highest, targets[0].counts.size());
  }
  return static_cast<std::int64_t>(highest) + 1;
}

void require_metric_name(std::string_view name) {
  if (!top_k_of(name)) choose(kMetrics, "metric", name);
}

Supervised build_supervised(const Trial& trial, const Scope& scope, const NamedValues& inputs,
                            const Surveys& targets) {
  const Value output = trial.model(scope, scale_pixels(inputs.at(std::string(data::kInputField))));
  if (output.dtype() != DType::f32 || output.shape().rank() == 0 || !sample_of(output).is_known()) {
    fail<ShapeError>("a model must give a row of f32 for each sample, but gives {} {}",
                     output.dtype(), output.shape());
  }
  const nn::Loss loss = resolve_loss(trial.loss, targets[0]);
  const Value& target = inputs.at(std::string(data::kTargetField));
  const data::Preparation& preparation = targets[0].preparation;
  check_loss_fits_classes(loss, targets[0]);
  const Comparison comparison =
      learns_standardised(loss, targets[0])
          ? compare_standardised(loss, output, target, preparation)
          : std::visit([&](const auto& kind) { return compare(kind, output, target); }, loss);
  const bool swaps = preparation.positive_label == 0 && !comparison.labels.empty() &&
                     comparison.scores.shape()[-1] == 2;

  Supervised built{
      {{{std::string(data::kTargetField), comparison.prediction}}, comparison.loss.mean()},
      output,
      {},
      comparison.target_kind};
  for (const data::Survey& survey : targets) survey.require(built.target_kind, output.shape()[-1]);
  std::vector<std::string> names = trial.metrics;
  names.insert(names.end(), {"loss", usual_metric(loss, targets[0])});
  if (classifies(loss)) names.emplace_back("accuracy");
  for (const std::string& name : names) {
    if (!built.objective.metrics.contains(name))
      built.objective.metrics[name] = make_metric(
          name, swaps && is_about_one_class(name) ? with_classes_swapped(comparison) : comparison);
  }
  if (std::holds_alternative<nn::CrossEntropy>(loss) ||
      (classifies(loss) && sample_of(output).size() == 1)) {
    built.classes = preparation.classes;
    for (std::int64_t label = std::ssize(built.classes); label < comparison.prediction.shape()[-1];
         ++label)
      built.classes.push_back((preparation.classes.empty() ? "" : "unused_") +
                              std::to_string(label));
    built.classes.resize(comparison.prediction.shape()[-1]);
  }
  return built;
}

}  // namespace covey
