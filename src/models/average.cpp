#include "models/average.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/integers.h"
#include "base/wording.h"
#include "base/workers.h"
#include "data/preprocessing.h"
#include "data/records/records.h"
#include "data/sample_reader.h"
#include "formats/json.h"
#include "models/output_scorer.h"
#include "models/prediction_csv.h"
#include "models/route.h"

namespace covey {
namespace {

/// Equal for models that take the same batches of a source.
std::string reading_of(const Model& model) {
  return data::describe_fields(model.inputs()) +
         formats::write_json(data::preprocessing_to_json(model.state().graph().preprocessing));
}

/// The columns or features that it was trained to predict, if they have names.
std::string targets_of(const Model& model) {
  const ModelGraph& graph = model.state().graph();
  return join(graph.preprocessing.get<data::RecordFeatures>().target) + join(target_names(graph));
}

void require_alike(const std::vector<Model>& models) {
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
    if (model.quantiles() != models[0].quantiles())
      fail<ArgumentError>("models of different quantiles cannot be averaged");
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
}

/// Each member sorts the samples in its own way, so they cannot share batches.
NamedTensors predict_by_owners(const ModelState& average, const data::Source& source,
                               const PredictOptions& options) {
  const std::vector<Model>& members = average.members();
  NamedTensors all;
  for (const data::Field& field : members[0].outputs())
    all[field.name] = Tensor(DType::f32, Shape{source.size()}.joined(field.shape));
  for (const auto& [owner, samples] : samples_by_owner(average, average.prepare(source))) {
    const data::Source own = std::ssize(samples) == source.size()
                                 ? source
                                 : source.reader().subset(data::IndexList(samples));
    std::vector<NamedTensors> outputs;
    std::vector<double> shares;
    for (std::size_t member = 0; member < members.size(); ++member) {
      if (average.owner_of(member) != owner) continue;
      outputs.push_back(members[member].predict(own, options));
      if (!average.shares().empty()) shares.push_back(average.shares()[member]);
    }
    for (const auto& [name, mean] : mean_of(outputs, shares)) {
      const std::size_t bytes = mean.byte_size() / samples.size();
      for (std::size_t row = 0; row < samples.size(); ++row)
        std::copy_n(mean.bytes() + row * bytes, bytes,
                    all[name].mutable_bytes() + samples[row] * bytes);
    }
  }
  return all;
}

}  // namespace

Model Model::average(const std::vector<Model>& models) {
  if (models.empty()) fail<ArgumentError>("an average needs one model or more");
  if (models.size() == 1) return models[0];
  require_alike(models);
  return Model(std::make_shared<ModelState>(models, std::vector<double>()));
}

Model Model::mix(const std::vector<Model>& models, const std::vector<double>& shares) {
  if (shares.size() != models.size()) {
    fail<ArgumentError>("a mix of {} needs as many shares, not {}",
                        count_of(std::ssize(models), "model"), shares.size());
  }
  for (const double share : shares) kPositive.check("a share", share);
  if (models.size() < 2) return average(models);
  require_alike(models);
  return Model(std::make_shared<ModelState>(models, shares));
}

Model assemble(const std::vector<Model>& members, const std::vector<double>& shares,
               std::vector<std::string> owners) {
  Model plain = shares.empty() ? Model::average(members) : Model::mix(members, shares);
  if (std::ranges::all_of(owners, &std::string::empty)) return plain;
  if (owners.size() != members.size() || shares.empty() || !owners[0].empty() ||
      !members[0].state().groups())
    fail<DataError>("the model is damaged: the owners of its members do not fit them");
  return Model(std::make_shared<ModelState>(members, shares, std::move(owners)));
}

PredictOptions on_one_pool(PredictOptions options) {
  kCount.check("batch_size", options.batch_size);
  options.pool = resolve_pool(options.pool, "threads", options.threads);
  options.threads = 0;
  options.on_warning = nullptr;
  return options;
}

NamedTensors mean_of(const std::vector<NamedTensors>& outputs, std::vector<double> shares) {
  shares.resize(outputs.size(), 1);
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  NamedTensors means;
  for (const auto& [name, first] : outputs.front()) {
    std::vector<double> sums(first.size());
    for (std::size_t member = 0; member < outputs.size(); ++member) {
      if (shares[member] == 0) continue;
      std::ranges::transform(sums, outputs[member].at(name).values<float>(), sums.begin(),
                             [&](double sum, float value) { return sum + shares[member] * value; });
    }
    for (double& sum : sums) sum /= total;
    means[name] = Tensor(first.shape(), sums).to(DType::f32);
  }
  return means;
}

std::vector<Model> members_or_itself(const Model& model) {
  return model.state().members().empty() ? std::vector{model} : model.state().members();
}

NamedTensors predict_average(const ModelState& average, const NamedTensors& inputs,
                             const PredictOptions& options) {
  const std::vector<Model>& members = average.members();
  const PredictOptions shared = on_one_pool(options);
  std::vector<NamedTensors> outputs(members.size());
  std::ranges::transform(members, outputs.begin(),
                         [&](const Model& member) { return member.predict(inputs, shared); });
  return mean_of(outputs, average.shares());
}

NamedTensors predict_average(const ModelState& average, const data::Source& source,
                             const PredictOptions& options) {
  const std::vector<Model>& members = average.members();
  const PredictOptions shared = on_one_pool(options);
  if (average.has_groups()) return predict_by_owners(average, source, shared);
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
    for (const auto& [name, mean] : mean_of(outputs, average.shares())) {
      std::copy_n(mean.bytes(), mean.byte_size(),
                  means[name].rows(batches.first(batch), rows).mutable_bytes());
    }
  }
  return means;
}

Metrics evaluate_average(const ModelState& average, const data::Source& source,
                         const PredictOptions& options) {
  const PredictOptions shared = on_one_pool(options);
  const ModelState& first = average.members()[0].state();
  const NamedTensors outputs = predict_average(average, source, shared);
  const OutputScorer scorer(first.graph());
  Metrics scores =
      scorer.score(outputs, first.checked_reading(first.prepare(source), scorer.fields()), shared);
  if (scores.size() == first.graph().metrics.size()) return scores;
  Metrics means;
  for (std::size_t member = 0; member < average.members().size(); ++member) {
    const Metrics own = average.members()[member].evaluate(source, shared);
    for (const auto& [name, metric] : first.graph().metrics)
      means[name] += own.contains(name) && average.owners().empty()
                         ? own.at(name) * average.share_of(member)
                         : std::nan("");
  }
  scores.merge(means);
  return scores;
}

}  // namespace covey
