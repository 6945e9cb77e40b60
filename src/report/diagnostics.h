#pragma once

// What diagnostics.json says about the winner's predictions, checked. All text is valid UTF-8, and
// NaN stands for the file's null.

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace covey::reporting {

using NumberPair = std::array<double, 2>;

/// Rows with similar probabilities: their mean probability, and the share that has the class.
struct CalibrationBin {
  double predicted = 0;
  double actual = 0;
  double rows = 0;
};

/// What comes of flagging the rows whose probability reaches `threshold`.
struct ThresholdScores {
  double threshold = 0;
  /// The share of all rows.
  double flagged = 0;
  double precision = 0;
  double recall = 0;
  double specificity = 0;
  double f1 = 0;
};

/// One class or label against the rest.
struct ClassDiagnostics {
  std::string name;
  double share = 0;
  double roc_auc = 0;
  double average_precision = 0;
  /// The false and the true positive rate.
  std::vector<NumberPair> roc;
  /// The recall and the precision, in that order.
  std::vector<NumberPair> precision_recall;
  std::vector<CalibrationBin> calibration;
  std::vector<ThresholdScores> thresholds;
};

struct TargetDiagnostics {
  std::string name;
  /// The actual and the predicted value of some rows.
  std::vector<NumberPair> points;
};

struct QuantileCoverage {
  double quantile = 0;
  /// The share of rows whose target is at or below the predicted quantile.
  double below = 0;
};

struct ColumnImportance {
  std::string name;
  /// How much worse the score is when the column is shuffled.
  double loss = 0;
};

struct Importance {
  std::string metric;
  std::optional<std::int64_t> rows;
  /// Largest first.
  std::vector<ColumnImportance> columns;
};

struct Diagnostics {
  /// "test" or "validation".
  std::string data;
  std::optional<std::int64_t> rows;
  bool is_weighted = false;
  std::vector<ClassDiagnostics> classes;
  std::vector<TargetDiagnostics> targets;
  std::vector<QuantileCoverage> quantiles;
  Importance importance;
};

/// Reads the folder's diagnostics.json, and names it in any error. Without one, all lists are
/// empty.
Diagnostics read_diagnostics(const std::filesystem::path& folder);

}  // namespace covey::reporting
