#pragma once

// What results.json says, checked and put in the ranking's order. All text is valid UTF-8.

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace covey::reporting {

constexpr auto kStatuses =
    std::array<std::string_view, 4>{"done", "pruned", "unfinished", "failed"};

/// NaN stands for the file's null.
using Scores = std::map<std::string, double>;

/// NaN if there is none.
double score_in(const Scores& scores, const std::string& metric);

struct SettingValue {
  /// A string as it is, and anything else as JSON.
  std::string text;
  std::optional<double> number;
};

using SettingValues = std::map<std::string, SettingValue>;

struct TrialRecord {
  /// Digits only, so it is safe in a path and in a page.
  std::string id;
  /// One of `kStatuses`.
  std::string status;
  std::optional<std::int64_t> repeat;
  std::optional<std::int64_t> fold;
  std::optional<std::int64_t> epochs;
  std::optional<std::int64_t> best_epoch;
  std::string error;
};

/// A line of the ranking: one trial, or with repeats or folds, all those of one setting.
struct Row {
  std::vector<TrialRecord> trials;
  std::string status;
  SettingValues settings;
  Scores scores;
  Scores deviations;
  /// Whether it has the best trial. If the run has a mix, that wins, and this is only the best row.
  bool is_winner = false;
  /// Its trials' part of the run's mix, from 0 to 1.
  double share = 0;
};

/// A winner that is a weighted mean of trials.
struct Mix {
  /// On all held-out rows.
  Scores scores;
  /// The ids of those that have a share. There is at least one.
  std::vector<std::string> trials;
};

struct ConfusionCounts {
  std::string data;
  std::vector<std::string> classes;
  /// Square: a row for each actual class, and a column for each predicted one.
  std::vector<std::vector<std::int64_t>> counts;
};

/// One value of `data.per`. NaN stands for a score that it lacks.
struct GroupRecord {
  std::string name;
  bool has_own;
  std::int64_t train_samples;
  std::int64_t validation_samples;
  std::string metric;
  double common_score;
  double score;
  double gain;
  std::string error;
};

/// The winner's groups: how many have each status, and some of them.
struct PerGroup {
  std::int64_t own;
  std::int64_t no_better;
  std::int64_t too_small;
  std::int64_t failed;
  std::int64_t unfinished;
  std::vector<GroupRecord> best;
  std::vector<GroupRecord> failures;
};

struct Run {
  std::string metric;
  bool maximizes = true;
  std::optional<double> baseline;
  Scores test;
  std::optional<Mix> mix;
  std::optional<ConfusionCounts> confusion;
  bool is_grouped = false;
  /// Best first.
  std::vector<Row> rows;
  /// Those that any row has, as they first appear.
  std::vector<std::string> setting_keys;
  /// Whether its model is the winner trained again on all the data.
  bool is_refitted = false;
  std::optional<PerGroup> per = std::nullopt;
};

/// Reads the folder's results.json, and names it in any error.
Run read_run(const std::filesystem::path& folder);

/// The text of a file, with U+FFFD for bytes that are not UTF-8.
std::string read_text(const std::filesystem::path& path);

}  // namespace covey::reporting
