#include "sweep/diagnostics.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/integers.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "formats/json.h"
#include "models/output_scorer.h"
#include "models/prediction_csv.h"
#include "nn/cuts.h"
#include "nn/loss_terms.h"

namespace covey {
namespace {

using formats::Json;

/// A row of outputs and of targets for each sample, and its weight.
class ScoredRows {
 public:
  explicit ScoredRows(const Predictions& predictions)
      : count(predictions.size()),
        width(predictions.outputs.size() / count),
        outputs_(predictions.outputs),
        targets_(predictions.truth.at(std::string(data::kTargetField)).to(DType::f32)) {
    const auto found = predictions.truth.find(std::string(data::kWeightField));
    if (found != predictions.truth.end()) weights_ = found->second.values<float>();
  }

  std::span<const float> outputs(std::int64_t row) const {
    return outputs_.values<float>().subspan(row * width, width);
  }

  std::span<const float> targets(std::int64_t row) const {
    return targets_.values<float>().subspan(row * (targets_.size() / count),
                                            targets_.size() / count);
  }

  bool is_weighted() const { return !weights_.empty(); }
  float weight(std::int64_t row) const { return is_weighted() ? weights_[row] : 1; }

  const std::int64_t count;
  const std::int64_t width;

 private:
  Tensor outputs_;
  Tensor targets_;
  std::span<const float> weights_;
};

/// Of a label, of a probability of the second class, or of a number for each class.
std::int64_t class_in(std::span<const float> values) {
  if (values.size() > 1) return std::ranges::max_element(values) - values.begin();
  return values[0] > 0.5 ? std::max<std::int64_t>(1, static_cast<std::int64_t>(values[0])) : 0;
}

/// To five decimals, which keeps the file small.
double rounded(double share) { return std::round(share * 1e5) / 1e5; }

/// The cuts at which the ROC curve has gone on by a two-hundredth of its length.
Json curves_of(const nn::Cuts& cuts) {
  const nn::Cuts::Cut& all = cuts.all().back();
  Json roc = Json::array({{0, 0}});
  Json precision_recall = Json::array();
  double next = 0;
  for (const nn::Cuts::Cut& cut : cuts.all()) {
    const double recall = cut.hits / all.hits;
    const double alarms = cut.misses / all.misses;
    if (recall + alarms < next && &cut != &all) continue;
    next = recall + alarms + 0.01;
    roc.push_back({rounded(alarms), rounded(recall)});
    precision_recall.push_back({rounded(recall), rounded(cut.hits / (cut.hits + cut.misses))});
  }
  return {{"roc", roc}, {"precision_recall", precision_recall}};
}

Json thresholds_of(const nn::Cuts& cuts) {
  const nn::Cuts::Cut& all = cuts.all().back();
  Json table = Json::array();
  for (const double threshold : {0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95}) {
    const auto end = std::ranges::partition_point(
        cuts.all(), [&](const nn::Cuts::Cut& cut) { return cut.threshold >= threshold; });
    const auto [lowest, hits, misses] = end == cuts.all().begin() ? nn::Cuts::Cut() : end[-1];
    table.push_back({{"threshold", threshold},
                     {"flagged", (hits + misses) / (all.hits + all.misses)},
                     {"precision", hits / (hits + misses)},
                     {"recall", hits / all.hits},
                     {"specificity", 1 - misses / all.misses},
                     {"f1", 2 * hits / (hits + misses + all.hits)}});
  }
  return table;
}

/// In ten bins of equally many samples, or in fewer if those would have under twenty.
Json calibration_of(std::vector<nn::RankedSample> samples) {
  std::erase_if(samples, [](const nn::RankedSample& sample) { return sample.weight == 0; });
  std::ranges::stable_sort(samples, {}, &nn::RankedSample::score);
  const std::size_t count = std::clamp<std::size_t>(samples.size() / 20, 1, 10);
  Json bins = Json::array();
  for (std::size_t bin = 0; bin < count; ++bin) {
    const std::size_t first = bin * samples.size() / count;
    const std::size_t rows = (bin + 1) * samples.size() / count - first;
    double total = 0;
    double predicted = 0;
    double actual = 0;
    for (const auto& [score, is_positive, weight] : std::span(samples).subspan(first, rows)) {
      total += weight;
      predicted += static_cast<double>(weight) * score;
      actual += is_positive ? weight : 0;
    }
    bins.push_back({{"predicted", predicted / total}, {"actual", actual / total}, {"rows", rows}});
  }
  return bins;
}

/// Of one class or label against the rest. Null if all samples are on one side.
Json describe_class(const ScoredRows& rows, std::int64_t column, bool is_label) {
  std::vector<nn::RankedSample> samples(rows.count);
  for (std::int64_t row = 0; row < rows.count; ++row) {
    samples[row] = {
        rows.outputs(row)[column],
        is_label ? rows.targets(row)[column] > 0.5 : class_in(rows.targets(row)) == column,
        rows.weight(row)};
    if (std::isnan(samples[row].score)) return nullptr;
  }
  const nn::Cuts cuts(samples);
  if (std::isnan(cuts.roc_auc())) return nullptr;
  const nn::Cuts::Cut& all = cuts.all().back();
  Json json = {{"share", all.hits / (all.hits + all.misses)},
               {"roc_auc", cuts.roc_auc()},
               {"average_precision", cuts.average_precision()}};
  json.update(curves_of(cuts));
  json["calibration"] = calibration_of(std::move(samples));
  json["thresholds"] = thresholds_of(cuts);
  return json;
}

/// What an output's `column` is called, if it is no class.
std::string name_of_column(const ModelGraph& model, std::int64_t column, std::int64_t count) {
  const std::vector<std::string> names = target_names(model);
  if (std::ssize(names) == count) return names[column];
  return count == 1 ? "y" : fmt::format("y_{}", column);
}

void add_classes(const ScoredRows& rows, const ModelGraph& model, Json& document) {
  constexpr std::int64_t kMostClasses = 12;
  const bool are_labels = model.classes.empty();
  for (std::int64_t column = 0; column < std::min(rows.width, kMostClasses); ++column) {
    if (model.classes.size() == 2 && column != model.preprocessing.positive_label) continue;
    Json json = describe_class(rows, column, are_labels);
    if (json.is_null()) continue;
    json["name"] = are_labels ? name_of_column(model, column, rows.width) : model.classes[column];
    document["classes"].push_back(std::move(json));
  }
}

void add_numbers(const ScoredRows& rows, const ModelGraph& model, Json& document) {
  constexpr std::int64_t kMostTargets = 4;
  constexpr std::int64_t kMostPoints = 1500;
  const std::vector<double>& quantiles = model.quantiles;
  const std::int64_t count = std::ssize(rows.targets(0));
  if (quantiles.empty() && count != rows.width) return;
  for (std::int64_t column = 0; column < std::min(count, kMostTargets); ++column) {
    const std::int64_t output = quantiles.empty() ? column : nn::nearest_to_median(quantiles);
    Json points = Json::array();
    for (std::int64_t row = 0; row < rows.count; row += divide_up(rows.count, kMostPoints))
      points.push_back({rows.targets(row)[column], rows.outputs(row)[output]});
    document["targets"].push_back(
        {{"name", name_of_column(model, column, count)}, {"points", points}});
  }
  for (std::size_t column = 0; column < quantiles.size(); ++column) {
    double total = 0;
    double below = 0;
    for (std::int64_t row = 0; row < rows.count; ++row) {
      total += rows.weight(row);
      below += rows.targets(row)[0] <= rows.outputs(row)[column] ? rows.weight(row) : 0;
    }
    document["quantiles"].push_back({{"quantile", quantiles[column]}, {"below", below / total}});
  }
}

/// How many rows of each exam can be explained in about a second; 0 if they would be too few.
std::int64_t affordable_rows(const std::vector<Exam>& exams, const data::TableCoding& table) {
  constexpr double kMostProducts = 2e10;
  constexpr std::int64_t kMostRows = 2000;
  constexpr std::int64_t kFewestRows = 100;
  // Each model codes the whole table again, however few of its rows are shuffled.
  constexpr std::int64_t kLargestExam = 50'000;
  if (exams[0].source.size() > kLargestExam) return 0;
  double weights = 0;
  for (const auto& [name, weight] : exams[0].model.state().weights())
    weights += static_cast<double>(weight.size());
  const double rows = kMostProducts / (weights * static_cast<double>(table.features.size() + 1));
  if (rows < kFewestRows) return 0;
  return std::max<std::int64_t>(
      static_cast<std::int64_t>(std::min<double>(rows, kMostRows)) / std::ssize(exams), 2);
}

void add_importance(const std::vector<Exam>& exams, const PredictOptions& options, Json& document) {
  const auto table = exams[0].model.state().graph().preprocessing.find<data::TableCoding>();
  if (!table || table->has_features_aside() || table->series) return;
  const std::int64_t most = affordable_rows(exams, *table);
  Importance all;
  std::map<std::string, double> sums;
  for (const Exam& exam : exams) {
    if (most == 0 || exam.source.size() < 2) return;
    const Importance own = exam.model.explain(exam.source, {.rows = most}, options);
    all.metric = own.metric;
    all.rows += own.rows;
    for (const auto& [column, loss] : own.columns)
      sums[column] += loss * static_cast<double>(own.rows);
  }
  for (const auto& [column, sum] : sums) {
    if (!std::isfinite(sum)) return;
    all.columns.emplace_back(column, sum / static_cast<double>(all.rows));
  }
  std::ranges::stable_sort(all.columns, std::greater(),
                           [](const auto& entry) { return entry.second; });
  Json columns = Json::array();
  for (const auto& [column, loss] : all.columns) columns.push_back(Json::array({column, loss}));
  document["importance"] = {{"metric", all.metric}, {"rows", all.rows}, {"columns", columns}};
}

}  // namespace

std::optional<Confusion> confusion_of(const Predictions& predictions, const std::string& data) {
  const std::vector<std::string>& classes = predictions.graph().classes;
  if (classes.empty()) return std::nullopt;
  Confusion confusion{data, classes,
                      std::vector(classes.size(), std::vector<std::int64_t>(classes.size()))};
  const ScoredRows rows(predictions);
  for (std::int64_t row = 0; row < rows.count; ++row)
    ++confusion.counts.at(class_in(rows.targets(row))).at(class_in(rows.outputs(row)));
  return confusion;
}

std::string diagnostics_json(const Predictions& predictions, const std::string& data,
                             const PredictOptions& options) {
  const ModelGraph& model = predictions.graph();
  const ScoredRows rows(predictions);
  Json document = {
      {"format", 1}, {"data", data}, {"rows", rows.count}, {"is_weighted", rows.is_weighted()}};
  const bool has_pixels =
      predictions.truth.at(std::string(data::kTargetField)).dtype() == DType::u8;
  if (!has_pixels)
    (model.target_kind == data::TargetKind::numbers ? add_numbers : add_classes)(rows, model,
                                                                                 document);
  if (!OutputScorer(model, "loss").metrics().empty())
    add_importance(predictions.exams, options, document);
  return formats::write_json(document) + "\n";
}

}  // namespace covey
