#include "models/average.h"

#include <algorithm>
#include <cmath>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/integers.h"
#include "base/wording.h"
#include "base/workers.h"
#include "covey/ops.h"
#include "data/preprocessing.h"
#include "data/records/records.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "formats/json.h"
#include "models/model_state.h"
#include "nn/scoreboard.h"

namespace covey {
namespace {

/// Keeps the inputs that take an average's outputs apart from the data's fields.
constexpr std::string_view kOutputPrefix = "averaged ";

/// Adds in doubles, and in the members' order whichever of them share a reading.
NamedTensors mean_of(const std::vector<NamedTensors>& outputs) {
  NamedTensors means;
  for (const auto& [name, first] : outputs.front()) {
    std::vector<double> sums(first.size());
    for (const NamedTensors& each : outputs)
      std::ranges::transform(sums, each.at(name).values<float>(), sums.begin(), std::plus());
    for (double& sum : sums) sum /= static_cast<double>(outputs.size());
    means[name] = Tensor(first.shape(), sums).to(DType::f32);
  }
  return means;
}

PredictOptions on_one_pool(PredictOptions options) {
  kCount.check("batch_size", options.batch_size);
  options.pool = resolve_pool(options.pool, "threads", options.threads);
  options.threads = 0;
  options.on_warning = nullptr;  // The average has given them.
  return options;
}

/// Equal for models that take the same batches of a source.
std::string reading_of(const Model& model) {
  return data::describe_fields(model.inputs()) +
         formats::write_json(data::preprocessing_to_json(model.state().graph().preprocessing));
}

/// The columns or features that it was trained to predict, if they have names.
std::string targets_of(const Model& model) {
  const data::Preprocessing& preprocessing = model.state().graph().preprocessing;
  std::vector<std::string> names = preprocessing.get<data::RecordFeatures>().target;
  if (const auto table = preprocessing.find<data::TableCoding>()) {
    for (const data::ColumnCoding& column : table->targets) names.push_back(column.name);
  }
  return join(names);
}

/// The logits or values that would make `model` give `output`.
Value raw_output_for(const ModelGraph& model, const Value& output) {
  const auto safe_log = [](const Value& probability) { return log(maximum(probability, 1e-37)); };
  if (edge_of(model.raw_output) == edge_of(model.outputs.begin()->second)) return output;
  if (model.target_kind == data::TargetKind::numbers) {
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
ModelGraph scoring_graph(const ModelGraph& model) {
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

Metrics score_outputs(const ModelState& first, const NamedTensors& outputs,
                      const data::Source& source, const PredictOptions& options) {
  const ModelState scorer(std::make_shared<const ModelGraph>(scoring_graph(first.graph())), {});
  if (scorer.graph().metrics.empty()) return {};
  std::vector<data::Field> fields =
      scorer.inputs_of(nn::Scoreboard(scorer.graph().metrics).values());
  std::erase_if(fields,
                [](const data::Field& field) { return field.name.starts_with(kOutputPrefix); });
  const ModelState::Read read = first.checked_reading(first.prepare(source), fields);
  return scorer.score(source.size(), options,
                      [&](std::int64_t start, std::int64_t count, const Pool& pool) {
                        NamedTensors batch = read(start, count, pool);
                        for (const auto& [name, output] : outputs)
                          batch[std::string(kOutputPrefix) + name] = output.rows(start, count);
                        return batch;
                      });
}

}  // namespace

Model Model::average(const std::vector<Model>& models) {
  if (models.empty()) fail<ArgumentError>("an average needs one model or more");
  if (models.size() == 1) return models[0];
  const std::string outputs = data::describe_fields(models[0].outputs());
  for (const Model& model : models) {
    if (!model.state().members().empty())
      fail<ArgumentError>("an average cannot hold another; give all their models at once");
    if (data::describe_fields(model.outputs()) != outputs) {
      fail<ShapeError>("models that give {} and {} cannot be averaged", outputs,
                       data::describe_fields(model.outputs()));
    }
    if (const std::string own = targets_of(model), first = targets_of(models[0]);
        own != first && !own.empty() && !first.empty())
      fail<ArgumentError>("models of the targets {} and of {} cannot be averaged", first, own);
    if (model.classes() != models[0].classes()) {
      fail<ArgumentError>("models of the classes {} and of {} cannot be averaged",
                          join(models[0].classes()), join(model.classes()));
    }
  }
  for (const data::Field& output : models[0].outputs()) {
    if (output.dtype != DType::f32)
      fail<ShapeError>("the output \"{}\" is {}, which cannot be averaged", output.name,
                       output.dtype);
  }
  return Model(std::make_shared<ModelState>(models));
}

NamedTensors predict_average(const std::vector<Model>& members, const NamedTensors& inputs,
                             const PredictOptions& options) {
  const PredictOptions shared = on_one_pool(options);
  std::vector<NamedTensors> outputs(members.size());
  std::ranges::transform(members, outputs.begin(),
                         [&](const Model& member) { return member.predict(inputs, shared); });
  return mean_of(outputs);
}

NamedTensors predict_average(const std::vector<Model>& members, const data::Source& source,
                             const PredictOptions& options) {
  const PredictOptions shared = on_one_pool(options);
  struct Reading {
    ModelState::Read read;
    std::vector<std::size_t> members;
  };
  std::map<std::string, Reading> readings;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const ModelState& member = members[index].state();
    Reading& reading = readings[reading_of(members[index])];
    if (!reading.read)
      reading.read = member.checked_reading(member.prepare(source), members[index].inputs());
    reading.members.push_back(index);
  }

  NamedTensors means;
  for (const data::Field& field : members[0].outputs())
    means[field.name] = Tensor(DType::f32, Shape{source.size()}.joined(field.shape));
  const Pieces batches{source.size(), options.batch_size};
  for (std::int64_t batch = 0; batch < batches.count(); ++batch) {
    const std::int64_t rows = batches.length(batch);
    std::vector<NamedTensors> outputs(members.size());
    at_place(data::name_of(source), [&] {
      for (const auto& [key, reading] : readings) {
        const NamedTensors inputs = reading.read(batches.first(batch), rows, *shared.pool);
        for (const std::size_t index : reading.members) {
          outputs[index] = members[index].state().predict(
              rows, shared,
              [&](std::int64_t, std::int64_t, const Pool&) { return NamedTensors(inputs); });
        }
      }
    });
    for (const auto& [name, mean] : mean_of(outputs)) {
      std::copy_n(mean.bytes(), mean.byte_size(),
                  means[name].rows(batches.first(batch), rows).mutable_bytes());
    }
  }
  return means;
}

Metrics evaluate_average(const std::vector<Model>& members, const data::Source& source,
                         const PredictOptions& options) {
  const PredictOptions shared = on_one_pool(options);
  const ModelState& first = members[0].state();
  Metrics scores = score_outputs(first, predict_average(members, source, shared), source, shared);
  if (scores.size() == first.graph().metrics.size()) return scores;
  Metrics means;
  for (const Model& member : members) {
    const Metrics own = member.evaluate(source, shared);
    for (const auto& [name, metric] : first.graph().metrics) {
      means[name] +=
          own.contains(name) ? own.at(name) / static_cast<double>(members.size()) : std::nan("");
    }
  }
  scores.merge(means);
  return scores;
}

}  // namespace covey
