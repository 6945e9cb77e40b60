#pragma once

#include <chrono>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "covey/results.h"
#include "sweep/config/item.h"

namespace covey {

/// Writes a sweep's files as it goes. docs/formats.md describes them.
class RunFolder {
 public:
  /// What is known of a trial before it runs.
  struct Description {
    std::string config_text;
    /// A table of the swept keys.
    config::Item settings;
  };

  /// Throws if `folder` cannot take a new run.
  static void require_free(const std::filesystem::path& folder);

  /// Claims the folder, and lists the trials in it as unfinished.
  RunFolder(std::filesystem::path folder, std::vector<Description> trials, const Results& results);

  /// Writes a trial's history, and if it is done, its model.
  void record(const TrialResult& result);

  /// Whether trials have ended that results.json lacks, and it has not been written for a while.
  bool summary_is_due() const;
  void write_summary(const Results& results);

  /// Writes what unfinished trials have to show, and the summary.
  void finish(const Results& results);

 private:
  std::filesystem::path folder_of(std::size_t index);

  std::filesystem::path folder_;
  std::vector<Description> trials_;
  std::set<std::size_t> started_;
  bool summary_is_stale_ = false;
  std::chrono::steady_clock::time_point summary_time_;
};

}  // namespace covey
