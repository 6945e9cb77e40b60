#pragma once

// The trials' metrics.jsonl files, cut down to what a browser draws briskly.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "report/run.h"

namespace covey::reporting {

struct CurvePoint {
  std::int64_t epoch = 0;
  Scores scores;
};

struct Curve {
  /// The trial's row in `Run::rows`.
  std::size_t row = 0;
  TrialRecord trial;
  std::vector<CurvePoint> points;
};

struct Curves {
  /// In the ranking's order.
  std::vector<Curve> curves;
  /// The ids of trials whose file is damaged, or missing although they have finished epochs.
  std::vector<std::string> lost;
  /// Whether the worst trials were left out, and whether some epochs of long curves were.
  bool lacks_trials = false;
  bool lacks_epochs = false;
};

/// A file that cannot be read loses its own curve and throws nothing.
Curves read_curves(const std::filesystem::path& folder, const Run& run);

}  // namespace covey::reporting
