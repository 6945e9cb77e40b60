#include "train/supervised.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/names.h"
#include "data/sample_reader.h"
#include "graph/graph_state.h"
#include "graph/ops/internal_ops.h"
#include "models/pixels.h"
#include "train/comparison.h"

namespace covey {
namespace {

using Surveys = std::vector<data::Survey>;
using MetricFunction = nn::Metric (*)(const Value&, const Value&);

enum class Compares : std::uint8_t { numbers, scores, probabilities };

struct MetricRecipe {
  /// Null for the loss, perplexity and top-k accuracy.
  MetricFunction make;
  Compares compares;
};

constexpr Names<MetricRecipe, 11> kMetrics = {
    {{"loss", {nullptr, Compares::numbers}},
     {"accuracy", {nn::accuracy, Compares::scores}},
     {"top_5_accuracy", {nullptr, Compares::scores}},
     {"perplexity", {nullptr, Compares::scores}},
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

nn::Metric accuracy_of_steps(std::string_view name, const Comparison& comparison) {
  if (name != "accuracy")
    fail<ArgumentError>(
        "{} would count padding; sequence_cross_entropy has only loss, accuracy and perplexity",
        name);
  const Value hits = cast(equal(argmax(comparison.scores), comparison.labels), DType::f32);
  return nn::weighted_mean(sum(fill_padding(hits, comparison.lengths)), sum(comparison.lengths),
                           nn::Goal::maximize);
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
  if (name == "perplexity") {
    const bool has_logits = comparison.target_kind != data::TargetKind::probabilities;
    return nn::perplexity(has_logits ? comparison.scores : log(comparison.scores),
                          comparison.labels, comparison.lengths);
  }
  if (!comparison.lengths.empty()) return accuracy_of_steps(name, comparison);
  if (k) return nn::top_k_accuracy(comparison.scores, comparison.labels, *k);
  if (!takes_classes) return recipe.make(comparison.prediction, comparison.wanted);
  return recipe.make(
      recipe.compares == Compares::scores ? comparison.scores : comparison.probabilities,
      comparison.labels);
}

bool classifies(const nn::Loss& loss) {
  return applies_softmax(loss) || std::holds_alternative<nn::BinaryCrossEntropy>(loss);
}

bool is_about_one_class(std::string_view metric) {
  return metric == "f1" || metric == "roc_auc" || metric == "average_precision";
}

void check_loss_fits_classes(const nn::Loss& loss, const data::Survey& targets) {
  const std::vector<std::string>& classes = targets.preprocessing.classes;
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

Value run_model(const Trial& trial, const Scope& scope, const NamedValues& inputs) {
  NamedValues others;
  for (const auto& [name, input] : inputs) {
    if (name != data::kInputField && name != data::kTargetField) others[name] = scale_pixels(input);
  }
  Value output = trial.model(GraphState::with_fields(scope, std::move(others)),
                             scale_pixels(inputs.at(std::string(data::kInputField))));
  if (output.dtype() != DType::f32 || output.shape().rank() == 0 || !sample_of(output).is_known()) {
    fail<ShapeError>("a model must give a row of f32 for each sample, but gives {} {}{}",
                     output.dtype(), output.shape(),
                     sample_of(output).is_known()
                         ? ""
                         : "; end its time axis with a recurrent layer or masked_average_pool");
  }
  return output;
}

}  // namespace

bool learns_standardised(const nn::Loss& loss, const data::Survey& targets) {
  return !classifies(loss) && !targets.preprocessing.target_means.empty();
}

bool masks_steps(const nn::Loss& loss) {
  return std::holds_alternative<nn::SequenceCrossEntropy>(loss);
}

bool applies_softmax(const nn::Loss& loss) {
  return std::holds_alternative<nn::CrossEntropy>(loss) || masks_steps(loss);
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
  if (masks_steps(loss)) return "accuracy";
  const bool by_column = applies_softmax(loss) && targets.has_a_column_per_class();
  const double majority = by_column ? std::ranges::max(targets.means) : targets.majority_share();
  return majority > 0.8 ? "balanced_accuracy" : "accuracy";
}

std::int64_t outputs_needed(const nn::Loss& loss, const Surveys& targets) {
  const Shape& shape = targets[0].field.shape;
  if (!applies_softmax(loss) || targets[0].has_a_column_per_class()) {
    return shape.rank() == 0 ? 1 : shape[-1];
  }
  if (const auto named = std::ssize(targets[0].preprocessing.classes); named > 1) return named;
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
  const Value& input = inputs.at(std::string(data::kInputField));
  const Value output = run_model(trial, scope, inputs);
  const nn::Loss loss = resolve_loss(trial.loss, targets[0]);
  const Value& target = inputs.at(std::string(data::kTargetField));
  const data::Preprocessing& preprocessing = targets[0].preprocessing;
  check_loss_fits_classes(loss, targets[0]);
  const Comparison comparison = [&] {
    if (masks_steps(loss))
      return compare_steps(std::get<nn::SequenceCrossEntropy>(loss), output, target,
                           sequence_length(input));
    return learns_standardised(loss, targets[0])
               ? compare_standardised(loss, output, target, preprocessing)
               : compare_under(loss, output, target);
  }();
  const bool swaps = preprocessing.positive_label == 0 && !comparison.labels.empty() &&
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
  if (applies_softmax(loss) || (classifies(loss) && sample_of(output).size() == 1)) {
    built.classes = preprocessing.classes;
    for (std::int64_t label = std::ssize(built.classes); label < comparison.prediction.shape()[-1];
         ++label)
      built.classes.push_back((preprocessing.classes.empty() ? "" : "unused_") +
                              std::to_string(label));
    built.classes.resize(comparison.prediction.shape()[-1]);
  }
  return built;
}

}  // namespace covey
