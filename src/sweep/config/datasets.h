#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "covey/open.h"
#include "sweep/config/section.h"
#include "train/training_data.h"

namespace covey::config {

/// Reads the [data] of one trial after another. Each file is read once, and trials with equal
/// settings get the same data.
class Datasets {
 public:
  /// Paths are relative to `folder`.
  Datasets(std::filesystem::path folder, data::Edition edition)
      : folder_(std::move(folder)), edition_(edition) {}

  /// Also makes the paths in `table` absolute. The name of the `loss`, if one is given, decides
  /// whether a column of whole numbers holds classes.
  std::shared_ptr<TrainingData> read(Item& table, const std::string& loss,
                                     const data::Inheritance& earlier);

 private:
  data::Source open(const Item& path, const data::OpenOptions& options, const std::string& key);
  data::Source open_held_out(const Item& path, data::OpenOptions options, const std::string& key,
                             const data::Source& train);

  std::filesystem::path folder_;
  data::Edition edition_;
  std::map<std::string, data::Source> sources_;
  std::map<std::pair<std::string, data::Inheritance>, std::shared_ptr<TrainingData>> datasets_;
};

}  // namespace covey::config
