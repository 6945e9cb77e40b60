#include "sweep/winner.h"

#include <algorithm>

#include "base/integers.h"
#include "models/model_state.h"

namespace covey {
namespace {

constexpr std::int64_t kMostClasses = 200;
constexpr std::int64_t kMostTrainingSamples = 10'000;

PredictOptions where_trained(const BuiltTrial& trial) {
  return {.pool = trial.supply.pool, .device = trial.backend().device()};
}

void count_pairs(const Model& model, const data::Source& source, const PredictOptions& options,
                 Confusion& confusion) {
  const Tensor scores = model.predict(source, options).begin()->second;
  const data::Source prepared = model.state().prepare(source);
  const Tensor targets = data::read_samples(prepared, 0, source.size(),
                                            {std::string(data::kTargetField)}, &*options.pool)
                             .begin()
                             ->second.to(DType::f32);
  const auto class_of = [](const Tensor& row) -> std::size_t {
    const auto values = row.values<float>();
    if (values.size() > 1) return std::ranges::max_element(values) - values.begin();
    return values[0] > 0.5 ? std::max<std::size_t>(1, static_cast<std::size_t>(values[0])) : 0;
  };
  for (std::int64_t row = 0; row < source.size(); ++row)
    ++confusion.counts.at(class_of(targets.rows(row, 1))).at(class_of(scores.rows(row, 1)));
}

}  // namespace

void check_test_data(const BuiltTrial& trial) {
  const ModelGraph& model = trial.graph.model;
  const std::optional<data::Source>& test = trial.data->test();
  if (!test || !model.target_kind) return;
  data::require_finite(*test, data::require_field(*test, data::kInputField));
  data::survey(*test, data::kTargetField).require(*model.target_kind, std::ssize(model.classes));
}

Metrics score_on_test(const Results& results, const std::vector<const BuiltTrial*>& winners) {
  const std::optional<data::Source>& test = winners[0]->data->test();
  Metrics scores;
  if (!test) return scores;
  for (const auto& [name, score] : results.model().evaluate(*test, where_trained(*winners[0])))
    scores["test_" + name] = score;
  return scores;
}

std::optional<Confusion> confusion_of(const Results& results,
                                      const std::vector<const BuiltTrial*>& winners) {
  const ModelGraph& graph = winners[0]->graph.model;
  const std::int64_t classes = std::ssize(graph.classes);
  if (classes == 0 || classes > kMostClasses || graph.outputs.begin()->second.shape().rank() != 2)
    return std::nullopt;
  const PredictOptions options = where_trained(*winners[0]);
  const TrainingData& first = *winners[0]->data;
  Confusion confusion{"test", graph.classes,
                      std::vector(classes, std::vector<std::int64_t>(classes))};
  if (first.test()) {
    count_pairs(results.model(), *first.test(), options, confusion);
    return confusion;
  }
  confusion.data = first.dataset().validation ? "validation" : "training";
  std::map<const TrainingData*, std::vector<Model>> folds;
  for (const BuiltTrial* trial : winners)
    folds[trial->data.get()].push_back(results[trial->index].model());
  for (const auto& [fold, models] : folds) {
    const data::Dataset& dataset = fold->dataset();
    count_pairs(Model::average(models),
                dataset.validation
                    ? *dataset.validation
                    : dataset.train.shard(divide_up(dataset.train.size(), kMostTrainingSamples), 0),
                options, confusion);
  }
  return confusion;
}

}  // namespace covey
