#include "sweep/baseline.h"

#include <algorithm>
#include <cmath>

#include "base/portable_math.h"
#include "data/sample_reader.h"
#include "graph/ops/internal_ops.h"
#include "models/model_state.h"
#include "models/pixels.h"
#include "train/supervised.h"

namespace covey {
namespace {

double safe_log(double share) { return portable::log(std::max(share, 1e-12)); }

/// The best logits or values for a sample that nothing is known of.
Tensor constant_output(const nn::Loss& loss, const data::Survey& targets, const Shape& shape) {
  std::vector<double> values = targets.means;
  if (applies_softmax(loss)) {
    if (targets.field.shape != shape) {
      values.assign(shape[-1], 0);
      for (const auto& [label, count] : targets.counts) values[label] = static_cast<double>(count);
    }
    std::ranges::transform(values, values.begin(), safe_log);
    return {targets.field.shape == shape ? shape : Shape{shape[-1]}, values};
  }
  for (std::size_t i = 0; i < values.size() && learns_standardised(loss, targets); ++i)
    values[i] = (values[i] - targets.preprocessing.target_means[i]) /
                targets.preprocessing.target_deviations[i];
  for (double& value : values) {
    if (targets.field.dtype == DType::u8) value *= kPixelScale;
    if (applies_sigmoid(loss)) value = safe_log(value) - safe_log(1 - value);
  }
  return {shape, values};
}

}  // namespace

std::optional<double> score_baseline(const Trial& trial, const TrialGraph& built,
                                     TrainingData& data, const Pool& pool) {
  if (!trial.model || std::holds_alternative<nn::LossFunction>(trial.loss) ||
      masks_steps(trial.loss) || predicts_quantiles(trial.loss))
    return std::nullopt;
  const data::Survey& targets = data.targets().front();
  const Shape shape = built.model.raw_output.shape().slice(1);
  const Tensor guess = constant_output(resolve_loss(trial.loss, targets), targets, shape);
  const auto always_guess = [&](const Scope& scope, const Value& x) {
    const Value one_each = reshape_samples(slice(flatten(x), 1, 0, 1),
                                           Shape(std::vector<std::int64_t>(shape.rank(), 1)));
    return broadcast_like(scope.graph().constant(0), one_each) +
           broadcast_to(scope.graph().constant(guess), shape);
  };
  const auto graph = std::make_shared<ModelGraph>(build_inference_graph(
      {.model = always_guess, .loss = trial.loss, .metric_functions = trial.metric_functions}, data,
      built.ranking));
  const data::Dataset& dataset = data.dataset();
  const data::Source& source = built.ranking.on_validation ? *dataset.validation : dataset.train;
  // The guess takes only its shape from "x", so no image is decoded for it.
  const data::Field& input = data::require_field(source, data::kInputField);
  const Tensor blank(input.dtype, BatchSize{std::min(built.batch_size, source.size()), 1}.shape_of(
                                      built.model.inputs.at(input.name)));
  std::vector<std::string> fields = {std::string(data::kTargetField)};
  if (data::find_field(source, data::kWeightField) != nullptr)
    fields.emplace_back(data::kWeightField);
  const auto read = [&](std::int64_t first, std::int64_t count, const Pool& workers) {
    NamedTensors batch = data::read_samples(source, first, count, fields, &workers);
    batch[input.name] = blank.rows(0, count);
    return batch;
  };
  return ModelState(graph, {})
      .score(source.size(), {.batch_size = built.batch_size, .pool = pool}, read)
      .at(built.ranking.metric);
}

}  // namespace covey
