#include "report/diagnostics.h"

#include "base/file.h"
#include "report/json_fields.h"
#include "report/run.h"

namespace covey::reporting {
namespace {

using formats::Json;

constexpr int kDiagnosticsFormat = 1;

/// Each entry of a list, which may be absent, through `read`.
template <class Entry>
std::vector<Entry> entries_at(const Json& object, const char* key, Entry (*read)(const Json&)) {
  std::vector<Entry> entries;
  if (!has(object, key)) return entries;
  for (const Json& entry : list_at(object, key)) entries.push_back(read(entry));
  return entries;
}

void require_pair(const Json& entry) {
  if (!entry.is_array() || entry.size() != 2)
    fail<DataError>("the file is damaged: {:.40} is no pair", formats::write_json(entry));
}

NumberPair pair_from(const Json& entry) {
  require_pair(entry);
  return {number_from(entry[0]), number_from(entry[1])};
}

CalibrationBin bin_from(const Json& entry) {
  return {.predicted = number_from(entry.at("predicted")),
          .actual = number_from(entry.at("actual")),
          .rows = number_from(entry.at("rows"))};
}

ThresholdScores threshold_from(const Json& entry) {
  return {.threshold = number_from(entry.at("threshold")),
          .flagged = number_from(entry.at("flagged")),
          .precision = number_from(entry.at("precision")),
          .recall = number_from(entry.at("recall")),
          .specificity = number_from(entry.at("specificity")),
          .f1 = number_from(entry.at("f1"))};
}

ClassDiagnostics class_from(const Json& entry) {
  return {.name = entry.at("name").get<std::string>(),
          .share = number_from(entry.at("share")),
          .roc_auc = number_from(entry.at("roc_auc")),
          .average_precision = number_from(entry.at("average_precision")),
          .roc = entries_at(entry, "roc", pair_from),
          .precision_recall = entries_at(entry, "precision_recall", pair_from),
          .calibration = entries_at(entry, "calibration", bin_from),
          .thresholds = entries_at(entry, "thresholds", threshold_from)};
}

TargetDiagnostics target_from(const Json& entry) {
  return {.name = entry.at("name").get<std::string>(),
          .points = entries_at(entry, "points", pair_from)};
}

QuantileCoverage coverage_from(const Json& entry) {
  return {.quantile = number_from(entry.at("quantile")), .below = number_from(entry.at("below"))};
}

ColumnImportance column_from(const Json& entry) {
  require_pair(entry);
  return {.name = entry[0].get<std::string>(), .loss = number_from(entry[1])};
}

Importance importance_from(const Json& entry) {
  return {.metric = entry.at("metric").get<std::string>(),
          .rows = count_at(entry, "rows"),
          .columns = entries_at(entry, "columns", column_from)};
}

Diagnostics diagnostics_from(const Json& file) {
  formats::require_format(file, kDiagnosticsFormat);
  Diagnostics diagnostics{.data = file.at("data").get<std::string>(),
                          .rows = count_at(file, "rows"),
                          .is_weighted = optional_at<bool>(file, "is_weighted").value_or(false),
                          .classes = entries_at(file, "classes", class_from),
                          .targets = entries_at(file, "targets", target_from),
                          .quantiles = entries_at(file, "quantiles", coverage_from)};
  if (has(file, "importance")) diagnostics.importance = importance_from(file.at("importance"));
  return diagnostics;
}

}  // namespace

Diagnostics read_diagnostics(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "diagnostics.json";
  if (!is_present(path)) return {};
  const std::string text = read_text(path);
  return at_place(path.string(), [&] { return formats::read_json(text, diagnostics_from); });
}

}  // namespace covey::reporting
