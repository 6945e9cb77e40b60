#pragma once

#include <map>
#include <memory>
#include <string>

#include "config/data_settings.h"

namespace covey::config {

/// Opens the [data] of one setting after another. Each file is read once, and settings that agree
/// get the same data.
class Datasets {
 public:
  explicit Datasets(data::Edition edition) : edition_(edition) {}

  /// `table` is what `config` was read from. It gets the defaults of its transforms.
  std::shared_ptr<DataSplits> splits_of(const DataConfig& config, Item& table);

 private:
  data::Source open(const Item& path, const data::OpenOptions& options, const std::string& key);
  data::Source open_held_out(const Item& path, data::OpenOptions options, const std::string& key,
                             const data::Source& train);

  data::Edition edition_;
  std::map<std::string, data::Source> sources_;
  std::map<std::string, std::shared_ptr<DataSplits>> splits_;
};

}  // namespace covey::config
