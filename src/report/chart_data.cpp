#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/wording.h"
#include "formats/json.h"
#include "report/html.h"
#include "report/sections.h"

// Users' text is only ever a value here. As a key, "__proto__" or "constructor" would need care in
// every script.

namespace covey::reporting {
namespace {

using formats::Json;

Json row_json(const Run& run, const Row& row) {
  Json settings = Json::array();
  for (const std::string& key : run.setting_keys) {
    const auto found = row.settings.find(key);
    if (found == row.settings.end()) {
      settings.push_back(nullptr);
    } else {
      const SettingValue& value = found->second;
      settings.push_back(value.number ? Json(*value.number) : Json(value.text));
    }
  }
  Json json = {{"name", ids_text(row)},
               {"status", row.is_winner ? "winner" : row.status},
               {"settings", std::move(settings)},
               {"score", score_in(row.scores, run.metric)}};
  if (run.is_grouped) json["deviation"] = score_in(row.deviations, run.metric);
  return json;
}

/// Written by hand, to six digits, since the curves are most of the file.
std::string scores_json(const Curve& curve, const std::string& metric) {
  std::vector<std::string> scores;
  for (const CurvePoint& point : curve.points) {
    const double score = score_in(point.scores, metric);
    scores.push_back(std::isnan(score) ? "null" : fmt::format("{:.6g}", score));
  }
  return "[" + join(scores, ",") + "]";
}

std::string curve_json(const Curve& curve, const std::set<std::string>& metrics) {
  std::string name = curve.trial.id;
  if (curve.trial.repeat) name += fmt::format(", repeat {}", *curve.trial.repeat);
  if (curve.trial.fold) name += fmt::format(", fold {}", *curve.trial.fold);
  std::vector<std::string> epochs;
  for (const CurvePoint& point : curve.points) epochs.push_back(std::to_string(point.epoch));
  std::vector<std::string> scores;
  for (const std::string& metric : metrics) scores.push_back(scores_json(curve, metric));
  return fmt::format(
      R"({{"row":{},"name":"{}","status":"{}","best":{},"epochs":[{}],"scores":[{}]}})", curve.row,
      name, curve.trial.status, curve.trial.best_epoch.value_or(0), join(epochs, ","),
      join(scores, ","));
}

Json class_json(const ClassDiagnostics& entry) {
  Json json = {{"name", entry.name},
               {"share", entry.share},
               {"roc", entry.roc},
               {"precision_recall", entry.precision_recall},
               {"calibration", Json::array()},
               {"thresholds", Json::array()}};
  for (const CalibrationBin& bin : entry.calibration) {
    json["calibration"].push_back(
        {{"predicted", bin.predicted}, {"actual", bin.actual}, {"rows", bin.rows}});
  }
  for (const ThresholdScores& scores : entry.thresholds) {
    json["thresholds"].push_back({{"threshold", scores.threshold},
                                  {"precision", scores.precision},
                                  {"recall", scores.recall},
                                  {"specificity", scores.specificity}});
  }
  return json;
}

std::string without_markup(const Json& json) {
  return join(split(formats::write_json(json), '<'), "\\u003c");
}

}  // namespace

std::string chart_data(const Run& run, const Curves& curves, const Diagnostics& diagnostics) {
  std::set<std::string> metrics;
  for (const Curve& curve : curves.curves) {
    for (const CurvePoint& point : curve.points) {
      for (const auto& [name, score] : point.scores) metrics.insert(name);
    }
  }
  Json summary = {{"metric", run.metric},
                  {"baseline", run.baseline ? Json(*run.baseline) : Json()},
                  {"has_mix", run.mix.has_value()},
                  {"keys", run.setting_keys},
                  {"metrics", metrics},
                  {"rows", Json::array()}};
  for (const Row& row : run.rows) summary["rows"].push_back(row_json(run, row));
  std::vector<std::string> lines;
  for (const Curve& curve : curves.curves) lines.push_back(curve_json(curve, metrics));
  Json classes = Json::array();
  for (const ClassDiagnostics& entry : diagnostics.classes) classes.push_back(class_json(entry));
  Json targets = Json::array();
  for (const TargetDiagnostics& target : diagnostics.targets)
    targets.push_back({{"name", target.name}, {"points", target.points}});
  return fmt::format("{{\"run\":{},\n\"classes\":{},\n\"targets\":{},\n\"curves\":[{}]}}",
                     without_markup(summary), without_markup(classes), without_markup(targets),
                     join(lines, ",\n"));
}

}  // namespace covey::reporting
