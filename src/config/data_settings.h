#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/item.h"
#include "covey/open.h"
#include "covey/transforms.h"
#include "train/data_splits.h"

namespace covey::config {

/// What [data] needs from whoever has the config.
struct DataContext {
  /// What its paths are relative to.
  std::filesystem::path folder = {};
  data::ReadColumns read_columns = nullptr;
  /// A table in memory, in the place of "train"; or null.
  std::shared_ptr<const data::Frame> columns = nullptr;
};

/// What [data] says, but for "augment", to which pretrained weights may add. No file has been
/// opened. Items keep their origins, for messages.
struct DataConfig {
  /// Whole paths.
  Item train = {};
  std::optional<Item> test = std::nullopt;
  /// A whole path, or a share.
  std::optional<Item> validation = std::nullopt;
  std::optional<Fold> fold = std::nullopt;

  data::OpenOptions options = {};
  /// "numeric" or "categorical" if the loss has added the target to that option; or else "".
  std::string kind_of_target = {};

  std::int64_t seed = 0;
  bool shuffle = true;
  data::SplitMethod split = data::SplitMethod::automatic;

  /// As in `DataContext`.
  std::shared_ptr<const data::Frame> columns = nullptr;

  data::Source open_train(data::Edition edition) const;
};

/// Also makes the paths in `table` whole. The type of the `loss`,
/// if one is given, decides whether a column of whole numbers holds classes.
DataConfig read_data(Item& table, const DataContext& context, const std::string& loss,
                     bool has_folds);

/// The keys of [data] that say how one file is read, as the command line gives them.
struct DataSettings {
  data::OpenOptions options;
  std::vector<data::Transform> augment;

  /// `source` with the transforms.
  data::Source augmented(const data::Source& source,
                         data::Edition edition = data::Edition::latest) const;
};

/// From "data.KEY=VALUE".
DataSettings parse_data_settings(const std::vector<std::string>& assignments,
                                 const data::ReadColumns& read_columns = nullptr);

}  // namespace covey::config
