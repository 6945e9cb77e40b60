#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sweep/config/item.h"
#include "train/trial_graph.h"

namespace covey::config {

struct TrialConfig {
  Trial trial;
  std::shared_ptr<TrainingData> data;
  std::int64_t memory_limit = 0;
  /// A config, with every default and no grid, that trains this trial alone.
  Item complete;
  /// A table of its values from the grid.
  Item settings;

  /// Calls `function`, and adds the file and the trial's settings to the `Error`s that it throws.
  void at_its_place(const std::function<void()>& function) const;
};

struct SweepConfig {
  std::vector<TrialConfig> trials;
  Ranking ranking;
};

/// Reads a config and the data that it names, with each "key=value" of `assignments` applied.
SweepConfig read_sweep(const std::filesystem::path& path,
                       const std::vector<std::string>& assignments);

}  // namespace covey::config
