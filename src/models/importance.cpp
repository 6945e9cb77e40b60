// `Model::explain`. Shuffling all that a column was coded as is the same as shuffling its cells,
// and spares coding the table again for each column.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/random.h"
#include "base/wording.h"
#include "data/arrays/arrays.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "models/average.h"
#include "models/output_scorer.h"
#include "models/route.h"

namespace covey {
namespace {

/// Some entries along the last axis of a field, or with a `count` of 0, all of the field.
struct Stretch {
  std::string field;
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// What each column has become, by its name.
using Stretches = std::map<std::string, std::vector<Stretch>>;

Stretches stretches_of(const data::TableCoding& table) {
  Stretches all;
  std::int64_t place = 0;
  std::int64_t id = 0;
  for (const data::ColumnCoding& column : table.features) {
    all[column.name] = {{table.features_field(), place, column.width()}};
    place += column.width();
    if (column.is_embedded)
      all[column.name].push_back({std::string(data::kCategoriesField), id++, 1});
  }
  const std::string x(data::kInputField);
  for (const data::ColumnCoding& target : table.targets) {
    if (table.series) all[target.name] = {{x, place++, 1}};
  }
  if (table.text) all[join(table.text->columns, " + ")] = {{x}};
  if (!table.image.empty()) all[table.image] = {{x}};
  return all;
}

Stretches stretches_of(const Model& model) {
  const data::Preprocessing& preprocessing = model.state().graph().preprocessing;
  if (const auto table = preprocessing.find<data::TableCoding>()) return stretches_of(*table);
  const std::vector<data::Field> inputs = model.inputs();
  if (inputs.size() != 1 || inputs[0].dtype != DType::f32 || inputs[0].shape.rank() != 1 ||
      !inputs[0].shape.is_known()) {
    fail<ArgumentError>(
        "explain is for a model of a table or of rows of numbers, but this takes {}",
        data::describe_fields(inputs));
  }
  const std::vector<std::string> names = preprocessing.get<data::NamedColumns>().names;
  Stretches all;
  for (std::int64_t i = 0; i < inputs[0].shape[0]; ++i)
    all[i < std::ssize(names) ? names[i] : fmt::format("column_{}", i + 1)] = {
        {inputs[0].name, i, 1}};
  return all;
}

/// Gives each row of `to` the stretch that `from` has in the row that `order` names.
void copy_stretch(const Tensor& from, const Stretch& stretch, std::span<const std::int64_t> order,
                  Tensor& to) {
  const std::size_t element = size_of(from.dtype());
  const std::size_t row = from.byte_size() / order.size();
  const std::size_t step = stretch.count == 0 ? row : from.shape()[-1] * element;
  const std::size_t bytes = stretch.count == 0 ? row : stretch.count * element;
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (std::size_t at = stretch.first * element; at < row; at += step)
      std::copy_n(from.bytes() + order[i] * row + at, bytes, to.mutable_bytes() + i * row + at);
  }
}

std::vector<std::int64_t> counting_to(std::int64_t count) {
  std::vector<std::int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// A few rows are each used several times, so that one lucky shuffle counts for less.
std::vector<data::Visit> choose_rows(std::int64_t size, std::int64_t most, std::int64_t seed) {
  constexpr std::int64_t kFewestShuffled = 1000;
  std::vector<std::int64_t> rows = counting_to(size);
  shuffle(rows, derive_key(seed, "rows"));
  rows.resize(std::min(size, most));
  std::vector<data::Visit> visits;
  while (visits.empty() ||
         std::ssize(visits) + std::ssize(rows) <= std::min(most, kFewestShuffled)) {
    for (const std::int64_t row : rows) visits.push_back({row});
  }
  return visits;
}

/// How many rows have their inputs, and their outputs for each column, in a modest memory.
std::int64_t rows_that_fit(const Model& model, std::size_t columns) {
  constexpr std::int64_t kMostElements = std::int64_t{1} << 26;
  constexpr std::int64_t kLongText = 512;
  std::int64_t elements = model.outputs()[0].shape.size() * static_cast<std::int64_t>(columns + 1);
  for (const data::Field& field : model.inputs())
    elements += 2 * (field.shape.is_known() ? field.shape.size() : kLongText);
  return std::max<std::int64_t>(kMostElements / elements, 100);
}

/// The outputs of a model's members, added up: as they are, and with each column shuffled.
class ShuffledOutputs {
 public:
  ShuffledOutputs(const Shape& shape, const std::vector<std::string>& columns, std::int64_t seed)
      : plain(DType::f32, shape), in_place_(counting_to(shape[0])), shuffled_(in_place_) {
    for (const std::string& column : columns) by_column[column] = Tensor(DType::f32, shape);
    shuffle(shuffled_, derive_key(seed, "cells"));
  }

  /// `shares` has one for each row.
  void add(const Model& member, const std::vector<double>& shares, const Route& route,
           const NamedTensors& inputs, const PredictOptions& options) {
    NamedTensors changed;
    for (const auto& [name, tensor] : inputs) changed[name] = tensor.clone();
    const auto predict = [&] { return route.predict(changed, options).begin()->second; };
    const auto add_to = [&](Tensor& sums, const Tensor& outputs) {
      const std::span values = sums.mutable_values<float>();
      const std::span own = outputs.values<float>();
      const std::size_t width = values.size() / shares.size();
      for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = static_cast<float>(values[i] + shares[i / width] * own[i]);
    };
    const Tensor usual = predict();
    add_to(plain, usual);
    Stretches stretches = stretches_of(member);
    for (auto& [column, sums] : by_column) {
      std::vector<Stretch>& own = stretches[column];
      std::erase_if(own, [&](const Stretch& one) { return !inputs.contains(one.field); });
      for (const Stretch& one : own)
        copy_stretch(inputs.at(one.field), one, shuffled_, changed[one.field]);
      add_to(sums, own.empty() ? usual : predict());
      for (const Stretch& one : own)
        copy_stretch(inputs.at(one.field), one, in_place_, changed[one.field]);
    }
  }

  Tensor plain;
  NamedTensors by_column;

 private:
  std::vector<std::int64_t> in_place_;
  std::vector<std::int64_t> shuffled_;
};

std::string choose_metric(const ModelGraph& model, std::string name) {
  if (name.empty())
    name = model.metrics.contains("rmse") && model.quantiles.empty() ? "rmse" : "loss";
  if (!model.metrics.contains(name)) {
    fail<ArgumentError>("the model has no metric \"{}\"; {}", name,
                        suggest(name, keys_of(model.metrics)));
  }
  return name;
}

}  // namespace

Importance Model::explain(const data::Source& source, const ExplainOptions& options,
                          const PredictOptions& predicting) const {
  Bounds{2, kCount.high}.check("rows", options.rows);
  if (state_->graph().raw_output.empty() || !outputs()[0].shape.is_known())
    fail<ArgumentError>("explain needs a model with a loss, and with one output of a fixed shape");
  const std::vector<Model> members = members_or_itself(*this);
  Stretches columns;
  for (const Model& member : members) columns.merge(stretches_of(member));
  const std::string metric = choose_metric(state_->graph(), options.metric);
  const OutputScorer scorer(state_->graph(), metric);
  if (scorer.metrics().empty())
    fail<ArgumentError>("the metric {} needs more than the model's output; choose another", metric);

  const PredictOptions settled = on_one_pool(state_->completed(predicting));
  const data::Source samples = state_->as_samples(source, false);
  if (samples.size() < 2)
    fail<DataError>("{}: one row has none to be shuffled with", data::name_of(source));
  const std::vector<data::Visit> visits = choose_rows(
      samples.size(), std::min(options.rows, rows_that_fit(*this, columns.size())), options.seed);
  const auto read = [&](const ModelState& reader, const data::Source& prepared,
                        const std::vector<data::Field>& fields) {
    reader.checked_reading(prepared, fields);
    return data::read_samples(prepared, visits, data::names_of(fields), &*settled.pool);
  };
  const data::Source for_all = prepare_and_warn(*this, samples, predicting);
  const std::map<std::string, data::Indices> of_owners = samples_by_owner(*state_, for_all);

  const NamedTensors truth = read(*state_, for_all, scorer.fields());
  ShuffledOutputs sums(Shape{std::ssize(visits)}.joined(outputs()[0].shape), keys_of(columns),
                       options.seed);
  for (std::size_t i = 0; i < members.size(); ++i) {
    const ModelState& member = members[i].state();
    const auto own = of_owners.find(std::string(state_->owner_of(i)));
    if (own == of_owners.end()) continue;
    const double share = state_->share_of(i);
    std::vector<double> shares(visits.size());
    std::ranges::transform(visits, shares.begin(), [&](const data::Visit& visit) {
      return std::ranges::binary_search(own->second, visit.index) ? share : 0;
    });
    const data::Source prepared = member.prepare(samples);
    sums.add(members[i], shares, Route(member, prepared, visits),
             read(member, prepared, members[i].inputs()), settled);
  }
  const auto score = [&](const Tensor& given) {
    return scorer.score({{outputs()[0].name, given}}, truth, settled).at(metric);
  };
  Importance importance{metric, score(sums.plain), std::min(samples.size(), std::ssize(visits))};
  const bool maximizes = scorer.metrics().at(metric).goal == nn::Goal::maximize;
  for (const auto& [column, shuffled] : sums.by_column) {
    const double own = score(shuffled);
    importance.columns.emplace_back(column,
                                    maximizes ? importance.score - own : own - importance.score);
  }
  std::ranges::stable_sort(importance.columns, std::greater(), [](const auto& entry) {
    return std::isnan(entry.second) ? -HUGE_VAL : entry.second;
  });
  return importance;
}

}  // namespace covey
