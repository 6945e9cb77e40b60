#include "models/prediction_csv.h"

#include <algorithm>
#include <cmath>

#include "base/dtype.h"
#include "base/fail.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "formats/csv.h"

namespace covey {

std::vector<std::string> target_names(const ModelGraph& model) {
  std::vector<std::string> names;
  if (const auto table = model.preprocessing.find<data::TableCoding>()) {
    for (const data::ColumnCoding& column : table->targets) names.push_back(column.name);
  }
  return names;
}

std::vector<std::string> quantile_names(const ModelGraph& model) {
  const std::vector<std::string> targets = target_names(model);
  std::vector<std::string> names;
  names.reserve(model.quantiles.size());
  for (const double quantile : model.quantiles)
    names.push_back(fmt::format(
        "{}_{}", targets.empty() ? data::kTargetField : std::string_view(targets[0]), quantile));
  return names;
}

PredictionCsv::PredictionCsv(const Model& model, NamedTensors outputs)
    : model_(model),
      outputs_(std::move(outputs)),
      gives_classes_(outputs_.size() == 1 && outputs_.begin()->second.shape().slice(1) ==
                                                 Shape{std::ssize(model.classes())}) {}

std::string PredictionCsv::header() const {
  const std::vector<std::string> targets = target_names(model_.state().graph());
  const auto& [first_name, first] = *outputs_.begin();
  std::vector<std::string> names;
  if (gives_classes_) {
    names.emplace_back("class");
    for (const std::string& name : model_.classes()) names.push_back("probability_" + name);
  } else if (!model_.quantiles().empty()) {
    names = quantile_names(model_.state().graph());
  } else if (outputs_.size() == 1 && first_name == data::kTargetField &&
             first.shape().slice(1).size() == std::ssize(targets)) {
    names = targets;
  } else {
    for (const auto& [name, tensor] : outputs_) {
      const std::int64_t width = tensor.shape().slice(1).size();
      for (std::int64_t i = 0; i < width; ++i)
        names.push_back(width == 1 ? name : fmt::format("{}_{}", name, i));
    }
  }
  std::string text;
  for (const std::string& name : names) text += ',' + formats::csv_cell(name);
  return text;
}

std::string PredictionCsv::cells(std::int64_t row) const {
  std::string text;
  for (const auto& [name, tensor] : outputs_) {
    const Tensor own = tensor.rows(row, 1);
    if (gives_classes_) {
      const auto scores = own.values<float>();
      const auto best = std::ranges::max_element(scores);
      text += ',';
      if (!std::isnan(*best)) text += formats::csv_cell(model_.classes()[best - scores.begin()]);
    }
    with_element_type(own.dtype(), [&]<class T>(T) {
      for (const T value : own.values<T>()) text += fmt::format(",{}", +value);
    });
  }
  return text;
}

}  // namespace covey
