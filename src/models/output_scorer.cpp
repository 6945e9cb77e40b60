#include "models/output_scorer.h"

#include <algorithm>

#include "covey/ops.h"
#include "nn/scoreboard.h"

namespace covey {
namespace {

/// Keeps the inputs that take the outputs apart from the data's fields.
constexpr std::string_view kOutputPrefix = "averaged ";

/// The logits or values that would make `model` give `output`.
Value raw_output_for(const ModelGraph& model, const Value& output) {
  const auto safe_log = [](const Value& probability) { return log(maximum(probability, 1e-37)); };
  if (edge_of(model.raw_output) == edge_of(model.outputs.begin()->second)) return output;
  if (model.target_kind == data::TargetKind::numbers) {
    if (model.preprocessing.target_means.empty()) return output;
    return (output - target_scale(output.graph(), model.preprocessing.target_means)) /
           target_scale(output.graph(), model.preprocessing.target_deviations);
  }
  if (model.target_kind != data::TargetKind::probabilities) return safe_log(output);
  const Shape sample = model.raw_output.shape().slice(1);
  if (sample.size() > 1) return safe_log(output) - safe_log(1 - output);
  const Value signs = output.graph().constant(Tensor({2}, {-1.0F, 1.0F}));
  return reshape(sum(safe_log(output) * signs, {1}), Shape{kAny}.joined(sample));
}

/// Those of `model`'s metrics that can be had from its outputs, which become inputs.
ModelGraph scoring_graph(ModelGraph model, const std::optional<std::string>& only) {
  if (only) std::erase_if(model.metrics, [&](const auto& entry) { return entry.first != *only; });
  Replacements replacements;
  for (const auto& entry : model.outputs) {
    const bool has_raw = !model.raw_output.empty();
    replacements[edge_of(has_raw ? model.raw_output : entry.second)] = [&, has_raw](
                                                                           const Graph& graph) {
      const Value output =
          graph.input(std::string(kOutputPrefix) + entry.first, DType::f32, entry.second.shape());
      return has_raw ? raw_output_for(model, output) : output;
    };
  }
  ModelGraph scoring = extract_model_graph(model, nullptr, replacements);
  scoring.outputs.clear();
  scoring.raw_output = {};
  std::erase_if(scoring.metrics, [&](const auto& entry) {
    const ModelGraph alone{.graph = scoring.graph, .metrics = {entry}};
    return std::ranges::any_of(ancestors(alone.roots()),
                               [](const Node* node) { return node->op == Op::variable; });
  });
  return extract_model_graph(scoring);
}

}  // namespace

OutputScorer::OutputScorer(ModelGraph model, const std::optional<std::string>& only)
    : state_(std::make_shared<const ModelGraph>(scoring_graph(std::move(model), only)), {}) {}

std::vector<data::Field> OutputScorer::fields() const {
  std::vector<data::Field> all = state_.inputs_of(nn::Scoreboard(metrics()).values());
  std::erase_if(all,
                [](const data::Field& field) { return field.name.starts_with(kOutputPrefix); });
  return all;
}

Metrics OutputScorer::score(const NamedTensors& outputs, const ModelState::Read& read,
                            const PredictOptions& options) const {
  if (metrics().empty()) return {};
  return state_.score(outputs.begin()->second.shape()[0], options,
                      [&](std::int64_t start, std::int64_t count, const Pool& pool) {
                        NamedTensors batch = read(start, count, pool);
                        for (const auto& [name, output] : outputs)
                          batch[std::string(kOutputPrefix) + name] = output.rows(start, count);
                        return batch;
                      });
}

Metrics OutputScorer::score(const NamedTensors& outputs, const NamedTensors& fields,
                            PredictOptions options) const {
  constexpr std::int64_t kRowsAtOnce = 2048;
  options.batch_size = kRowsAtOnce;
  return score(outputs, reading_from(fields), options);
}

ModelState::Read reading_from(const NamedTensors& tensors) {
  return [&tensors](std::int64_t first, std::int64_t count, const Pool&) {
    NamedTensors batch;
    for (const auto& [name, tensor] : tensors) batch[name] = tensor.rows(first, count);
    return batch;
  };
}

}  // namespace covey
