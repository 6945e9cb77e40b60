#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "config/data_settings.h"
#include "config/model.h"
#include "config/space.h"
#include "config/training_keys.h"
#include "covey/fit.h"

namespace covey::config {

/// One setting of a config's search.
struct SettingConfig {
  /// The config with this setting's values, without the search, and with the defaults that do not
  /// depend on the data.
  Item root;
  /// A table of its values from the search.
  Item settings;
  DataConfig data = {};
  ModelConfig model = {};
  TrainingConfig training = {};
};

struct SweepConfig {
  /// What its paths are relative to.
  std::filesystem::path folder;
  Space space;
  std::vector<SettingConfig> settings;
  /// Its metric, halving, repeats, folds, limits and checkpoints.
  FitOptions options;
  std::vector<std::string> notes;
  /// Its name. No trial's config has it.
  std::string device;
};

/// Reads and checks a config, with each "key=value" of `assignments` applied. It opens no other
/// file.
SweepConfig read_sweep(const std::filesystem::path& path,
                       const std::vector<std::string>& assignments);

}  // namespace covey::config
