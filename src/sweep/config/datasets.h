#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "sweep/config/section.h"
#include "train/training_data.h"

namespace covey::config {

/// Reads the [data] of one trial after another. Each file is read once, and trials with equal
/// settings get the same data.
class Datasets {
 public:
  /// Paths are relative to `folder`.
  explicit Datasets(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Also makes the paths in `table` absolute.
  std::shared_ptr<TrainingData> read(Item& table);

 private:
  void resolve_path(Item& item) const;
  data::Source open(const Item& path);

  std::filesystem::path folder_;
  std::map<std::string, data::Source> sources_;
  std::map<std::string, std::shared_ptr<TrainingData>> datasets_;
};

}  // namespace covey::config
