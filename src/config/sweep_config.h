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
  DataContext context;
  Space space;
  /// Those of the random sampler. Another makes as many, and starts with the same.
  std::vector<SettingConfig> settings;
  /// Its metric, halving, repeats, folds, limits and checkpoints.
  FitOptions options;
  std::vector<std::string> notes;
  /// Its name. No trial's config has it.
  std::string device;
  std::vector<std::string> warnings = {};
  SearchOptions search = {};
  /// What all settings start from.
  Item root = {};
};

/// A config that is yet to be checked.
struct ConfigText {
  Item root;
  /// Each a "key=value" to apply to it.
  std::vector<std::string> assignments = {};
  DataContext context = {};
};

ConfigText config_in_file(const std::filesystem::path& path,
                          const std::vector<std::string>& assignments,
                          const data::ReadColumns& read_columns = nullptr);

/// Checks it, and reads no data and no weights. Any recipe must have been written out.
SweepConfig read_sweep(ConfigText config);

/// Checks the config with a table of `values` from its search.
SettingConfig read_setting(const Item& values, const SweepConfig& sweep);

}  // namespace covey::config
