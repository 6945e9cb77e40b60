#include "report/curves.h"

#include <algorithm>
#include <limits>

#include "base/file.h"
#include "base/wording.h"
#include "formats/json.h"

namespace covey::reporting {
namespace {

using formats::Json;

constexpr std::size_t kMostCurves = 1'000;
/// Of all curves together.
constexpr std::size_t kMostPoints = 100'000;

CurvePoint point_from(const Json& line) {
  if (!line.at("epoch").is_number_unsigned()) fail<DataError>("the epoch is no count");
  CurvePoint point{.epoch = line.at("epoch").get<std::int64_t>()};
  for (const auto& [name, score] : line.get_ref<const Json::object_t&>()) {
    if (name == "epoch" || name == "steps") continue;
    if (score.is_null()) point.scores[name] = std::numeric_limits<double>::quiet_NaN();
    if (score.is_number()) point.scores[name] = score.get<double>();
  }
  return point;
}

/// None if they are lost.
std::optional<std::vector<CurvePoint>> read_points(const std::filesystem::path& folder,
                                                   const TrialRecord& trial) {
  const std::filesystem::path path = folder / "trials" / trial.id / "metrics.jsonl";
  std::vector<CurvePoint> points;
  // A trial that is still running may not have written its file yet.
  const bool is_due = trial.best_epoch && trial.status != "unfinished";
  if (!is_due && !is_present(path)) return points;
  try {
    for (const std::string& line : split(read_text(path), '\n')) {
      if (!line.empty()) points.push_back(formats::read_json(line, point_from));
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  return points;
}

/// Keeps evenly spaced epochs, and also the last and the best.
void thin(Curve& curve, std::size_t most) {
  const std::size_t stride = (curve.points.size() + most - 1) / most;
  std::vector<CurvePoint> kept;
  for (std::size_t i = 0; i < curve.points.size(); ++i) {
    CurvePoint& point = curve.points[i];
    if (i % stride == 0 || i + 1 == curve.points.size() || point.epoch == curve.trial.best_epoch)
      kept.push_back(std::move(point));
  }
  curve.points = std::move(kept);
}

}  // namespace

Curves read_curves(const std::filesystem::path& folder, const Run& run) {
  std::vector<Curve> wanted;
  for (std::size_t row = 0; row < run.rows.size(); ++row) {
    for (const TrialRecord& trial : run.rows[row].trials) wanted.push_back({row, trial});
  }
  const std::size_t share = kMostPoints / std::clamp<std::size_t>(wanted.size(), 1, kMostCurves);
  Curves result;
  for (Curve& curve : wanted) {
    std::optional<std::vector<CurvePoint>> points = read_points(folder, curve.trial);
    if (!points) result.lost.push_back(curve.trial.id);
    if (!points || points->empty()) continue;
    if (result.curves.size() == kMostCurves) {
      result.lacks_trials = true;
      break;
    }
    curve.points = std::move(*points);
    if (curve.points.size() > share) {
      thin(curve, share);
      result.lacks_epochs = true;
    }
    result.curves.push_back(std::move(curve));
  }
  return result;
}

}  // namespace covey::reporting
