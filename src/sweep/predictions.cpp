#include "sweep/predictions.h"

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "data/sample_keys.h"
#include "formats/csv.h"
#include "models/model_state.h"
#include "models/prediction_csv.h"
#include "sweep/winning_trials.h"

namespace covey {
namespace {

/// Copies `part` into `whole`, which is made for so many `rows` if it is yet to be.
void put_rows(const Tensor& part, std::int64_t first, std::int64_t rows, Tensor& whole) {
  if (first == 0) whole = Tensor(part.dtype(), part.shape().with(0, rows));
  std::copy_n(part.bytes(), part.byte_size(), whole.rows(first, part.shape()[0]).mutable_bytes());
}

/// Where one sample is.
struct Whereabouts {
  std::int64_t number;
  const Exam* exam;
  /// Within its exam, and among all.
  std::int64_t index;
  std::int64_t row;
};

std::vector<Whereabouts> in_order_of_data(const std::vector<Exam>& exams) {
  std::vector<Whereabouts> all;
  for (const Exam& exam : exams) {
    for (std::int64_t index = 0; index < exam.source.size(); ++index)
      all.push_back({exam.source.reader().number_of(index), &exam, index, std::ssize(all)});
  }
  std::ranges::stable_sort(all, {}, &Whereabouts::number);
  return all;
}

std::string header_of_targets(const ModelGraph& model, std::int64_t count) {
  const std::vector<std::string> names = target_names(model);
  if (count == 1) return ",actual";
  std::string text;
  for (std::int64_t i = 0; i < count; ++i)
    text += ',' + formats::csv_cell("actual_" +
                                    (count == std::ssize(names) ? names[i] : std::to_string(i)));
  return text;
}

}  // namespace

std::vector<Exam> held_out_exams(const Results& results, const TrialSet& built,
                                 const std::vector<std::size_t>& trials) {
  std::map<std::optional<std::int64_t>, std::vector<std::size_t>> folds;
  for (const std::size_t index : trials) folds[results[index].fold].push_back(index);
  std::vector<Exam> exams;
  for (const auto& [fold, own] : folds) {
    if (const auto& validation = built[own[0]]->data->dataset().validation)
      exams.push_back({model_of(results, own), *validation, fold});
  }
  return exams;
}

Predictions::Predictions(std::vector<Exam> given, const PredictOptions& options)
    : exams(std::move(given)) {
  std::int64_t rows = 0;
  for (const Exam& exam : exams) rows += exam.source.size();
  std::vector<std::string> names = {std::string(data::kTargetField)};
  if (graph().preprocessing.mean_weight > 0 &&
      graph().inputs.contains(std::string(data::kWeightField)))
    names.emplace_back(data::kWeightField);
  std::int64_t first = 0;
  for (const auto& [model, source, fold] : exams) {
    put_rows(model.predict(source, options).begin()->second, first, rows, outputs);
    for (const auto& [name, part] :
         data::read_samples(model.state().prepare(source), 0, source.size(), names, &*options.pool))
      put_rows(part, first, rows, truth[name]);
    first += source.size();
  }
}

const ModelGraph& Predictions::graph() const { return exams[0].model.state().graph(); }

NamedTensors Predictions::to_tensors() const {
  NamedTensors tensors = {{"row", Tensor(DType::i64, {size()})}};
  if (exams[0].fold) tensors["fold"] = Tensor(DType::i64, {size()});
  std::int64_t place = 0;
  Tensor& predictions = tensors["prediction"];
  Tensor& targets = tensors[std::string(data::kTargetField)];
  const Tensor& actual = truth.at(std::string(data::kTargetField));
  for (const Whereabouts& sample : in_order_of_data(exams)) {
    put_rows(outputs.rows(sample.row, 1), place, size(), predictions);
    put_rows(actual.rows(sample.row, 1), place, size(), targets);
    if (sample.exam->fold)
      tensors["fold"].mutable_values<std::int64_t>()[place] = *sample.exam->fold;
    tensors["row"].mutable_values<std::int64_t>()[place++] = sample.number;
  }
  return tensors;
}

std::string Predictions::to_csv() const {
  const Model& model = exams[0].model;
  const PredictionCsv predictions(model, {{model.outputs()[0].name, outputs}});
  const Tensor targets = truth.at(std::string(data::kTargetField)).to(DType::f32);
  const std::int64_t width = targets.size() / size();
  const auto weights = truth.find(std::string(data::kWeightField));
  const bool is_weighted = weights != truth.end();
  const bool has_names = width == 1 && !graph().preprocessing.classes.empty();
  std::string text = formats::csv_cell(data::id_name(exams[0].source)) +
                     (exams[0].fold ? ",fold" : "") + (is_weighted ? ",weight" : "") +
                     header_of_targets(graph(), width) + predictions.header() + '\n';
  for (const auto& [number, exam, index, row] : in_order_of_data(exams)) {
    text += formats::csv_cell(data::id_of(exam->source, index));
    if (exam->fold) text += fmt::format(",{}", *exam->fold);
    if (is_weighted) text += fmt::format(",{}", weights->second.values<float>()[row]);
    for (const float target : targets.values<float>().subspan(row * width, width)) {
      text += ',';
      text += has_names ? formats::csv_cell(
                              graph().preprocessing.classes.at(static_cast<std::size_t>(target)))
                        : fmt::format("{}", target);
    }
    text += predictions.cells(row) + '\n';
  }
  return text;
}

}  // namespace covey
