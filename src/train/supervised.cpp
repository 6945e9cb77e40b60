#include "train/supervised.h"

#include <algorithm>

#include "base/fail.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "graph/graph_state.h"
#include "graph/ops/internal_ops.h"
#include "models/pixels.h"
#include "train/mixup.h"
#include "train/named_metrics.h"

namespace covey {
namespace {

using Surveys = std::vector<data::Survey>;

bool classifies(const nn::Loss& loss) { return applies_softmax(loss) || applies_sigmoid(loss); }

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

LearntOutputs outputs_learnt(const nn::Loss& loss, const data::Survey& targets) {
  const data::Preprocessing& preprocessing = targets.preprocessing;
  LearntOutputs outputs{preprocessing.classes};
  if (const auto table = preprocessing.find<data::TableCoding>(); table && outputs.names.empty()) {
    for (const data::ColumnCoding& column : table->targets) outputs.names.push_back(column.name);
  }
  if (learns_standardised(loss, targets)) {
    outputs.means = preprocessing.target_means;
    outputs.deviations = preprocessing.target_deviations;
  }
  return outputs;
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

/// Empty if the samples count the same.
Value sample_weights(const Comparison& comparison, const NamedValues& inputs,
                     const data::Preprocessing& preprocessing) {
  const auto weights = inputs.find(std::string(data::kWeightField));
  if (preprocessing.mean_weight == 0 || weights == inputs.end()) return {};
  if (comparison.loss.summands.empty() || !comparison.lengths.empty()) {
    fail<ArgumentError>(
        "this loss cannot weigh samples; give a loss for each sample, or write an objective, which "
        "gets the field \"weight\"");
  }
  return weights->second;
}

/// Weights are taken against their mean in all the data. Against the batch's own, a batch of light
/// samples would pull as hard as one of heavy samples.
Value batch_loss(const Comparison& comparison, const data::Preprocessing& preprocessing) {
  if (comparison.weights.empty()) return comparison.loss.mean();
  const Value scaled = comparison.weights / preprocessing.mean_weight;
  return nn::LossTerms{comparison.loss.weighted_by(scaled).sum, comparison.loss.weight}.mean();
}

Comparison compare_with_targets(const nn::Loss& loss, const Value& output,
                                const NamedValues& inputs, const data::Survey& targets) {
  const Value& target = inputs.at(std::string(data::kTargetField));
  const data::Preprocessing& preprocessing = targets.preprocessing;
  Comparison comparison = [&] {
    if (masks_steps(loss))
      return compare_steps(std::get<nn::SequenceCrossEntropy>(loss), output, target,
                           sequence_length(inputs.at(std::string(data::kInputField))));
    return learns_standardised(loss, targets)
               ? compare_standardised(loss, output, target, preprocessing)
               : compare_under(loss, output, target);
  }();
  // Labels that are 0 and 1 may be scored as numbers too.
  if (preprocessing.has_labels && comparison.target_kind == data::TargetKind::probabilities)
    comparison.wanted = target;
  comparison.weights = sample_weights(comparison, inputs, preprocessing);
  return comparison;
}

void add_own_metrics(const Trial& trial, const Comparison& comparison, const Value& target,
                     Supervised& built) {
  for (const auto& entry : trial.metric_functions) {
    const std::string& name = entry.first;
    const nn::MetricFunction& function = entry.second;
    at_place("the metric " + name, [&] {
      if (name.empty() || name == "loss" || !function)
        fail<ArgumentError>("it needs a function, and a name other than \"loss\"");
      const Value targets = !comparison.wanted.empty()                      ? comparison.wanted
                            : built.target_kind == data::TargetKind::labels ? comparison.labels
                                                                            : scale_pixels(target);
      const std::variant<Value, nn::Metric> given = function(comparison.prediction, targets);
      const auto* value = std::get_if<Value>(&given);
      refuse_crossed_samples(value != nullptr ? *value : std::get<nn::Metric>(given).values.at(0),
                             comparison.prediction, targets);
      built.objective.metrics[name] =
          value != nullptr ? averaged_metric(*value, comparison) : std::get<nn::Metric>(given);
      if (value != nullptr) built.without_goal.push_back(name);
    });
  }
}

/// One for each of `count` outputs, which may be more than the data has `named`.
std::vector<std::string> class_names(const std::vector<std::string>& named, std::int64_t count) {
  std::vector<std::string> names = named;
  for (std::int64_t label = std::ssize(names); label < count; ++label)
    names.push_back((named.empty() ? "" : "unused_") + std::to_string(label));
  names.resize(count);
  return names;
}

}  // namespace

bool learns_standardised(const nn::Loss& loss, const data::Survey& targets) {
  return !classifies(loss) && !targets.preprocessing.target_means.empty();
}

bool masks_steps(const nn::Loss& loss) {
  return std::holds_alternative<nn::SequenceCrossEntropy>(loss);
}

bool predicts_quantiles(const nn::Loss& loss) {
  return std::holds_alternative<nn::QuantileLoss>(loss);
}

bool applies_softmax(const nn::Loss& loss) {
  return std::holds_alternative<nn::CrossEntropy>(loss) ||
         std::holds_alternative<nn::FocalLoss>(loss) || masks_steps(loss);
}

bool applies_sigmoid(const nn::Loss& loss) {
  return std::holds_alternative<nn::BinaryCrossEntropy>(loss) ||
         std::holds_alternative<nn::BinaryFocalLoss>(loss);
}

nn::Loss resolve_loss(const nn::Loss& loss, const data::Survey& targets) {
  if (!std::holds_alternative<std::monostate>(loss)) return loss;
  if (targets.preprocessing.has_labels) return nn::BinaryCrossEntropy{};
  if (targets.field.dtype == DType::f32 || targets.field.dtype == DType::u8)
    return nn::SquaredError{};
  return nn::CrossEntropy{};
}

std::string usual_metric(const nn::Loss& loss, const data::Survey& targets) {
  if (std::holds_alternative<nn::LossFunction>(loss) || predicts_quantiles(loss)) return "loss";
  if (!classifies(loss)) return "rmse";
  if (masks_steps(loss)) return "accuracy";
  const bool has_masks = targets.field.shape.rank() == 2 && !targets.preprocessing.classes.empty();
  if (has_masks) return "iou";
  const bool by_column = applies_softmax(loss) && targets.has_a_column_per_class();
  const double majority = by_column ? std::ranges::max(targets.means) : targets.majority_share();
  return majority > 0.8 ? "balanced_accuracy" : "accuracy";
}

std::int64_t outputs_needed(const nn::Loss& loss, const Surveys& targets) {
  if (predicts_quantiles(loss)) return std::ssize(std::get<nn::QuantileLoss>(loss).quantiles);
  const Shape& shape = targets[0].field.shape;
  // A mask has no axis of channels, and its last size is its width.
  if (applies_sigmoid(loss) && shape.rank() == 2 && !targets[0].preprocessing.classes.empty())
    return 1;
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

Supervised build_supervised(const Trial& trial, const Scope& scope, const NamedValues& inputs,
                            const Surveys& targets) {
  const nn::Loss loss = resolve_loss(trial.loss, targets[0]);
  std::optional<Mixup> mixup;
  if (trial.mixup > 0 && scope.is_training()) {
    if (masks_steps(loss)) fail<ArgumentError>("mixup cannot blend sequences that are padded");
    mixup.emplace(scope / "mixup", trial.mixup);
  }
  scope.graph().state().building().outputs = outputs_learnt(loss, targets[0]);
  const Value output = run_model(trial, scope, mixup ? mixup->blended(inputs) : inputs);
  const data::Preprocessing& preprocessing = targets[0].preprocessing;
  check_loss_fits_classes(loss, targets[0]);
  const Comparison comparison = compare_with_targets(loss, output, inputs, targets[0]);
  const bool swaps = preprocessing.positive_label == 0 && !comparison.labels.empty() &&
                     comparison.scores.shape()[-1] == 2;

  Supervised built{{{{std::string(data::kTargetField), comparison.prediction}},
                    batch_loss(comparison, preprocessing)},
                   output,
                   {},
                   comparison.target_kind,
                   comparison.quantiles,
                   comparison.loss.mixes_divisors ? Value() : comparison.loss.weight};
  for (const data::Survey& survey : targets) survey.require(built.target_kind, output.shape()[-1]);
  add_own_metrics(trial, comparison, inputs.at(std::string(data::kTargetField)), built);
  std::vector<std::string> names = trial.metrics;
  names.insert(names.end(), {"loss", usual_metric(loss, targets[0])});
  if (classifies(loss)) names.emplace_back("accuracy");
  if (preprocessing.has_labels && !comparison.wanted.empty()) names.emplace_back("rmse");
  if (predicts_quantiles(loss)) names.emplace_back("coverage");
  for (const std::string& name : names) {
    if (!built.objective.metrics.contains(name))
      built.objective.metrics[name] = make_metric(
          name, swaps && is_about_one_class(name) ? with_classes_swapped(comparison) : comparison);
  }
  if (mixup) {
    const Comparison other =
        compare_with_targets(loss, output, Mixup::partners(inputs), targets[0]);
    built.objective.loss = mixup->blend(built.objective.loss, batch_loss(other, preprocessing));
    Value& total = built.objective.metrics.at("loss").values[0];
    total = mixup->blend(total, make_metric("loss", other).values[0]);
  }
  if (applies_softmax(loss) || (classifies(loss) && sample_of(output).size() == 1))
    built.classes = class_names(preprocessing.classes, comparison.prediction.shape()[-1]);
  return built;
}

}  // namespace covey
