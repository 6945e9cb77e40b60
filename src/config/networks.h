#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "config/item.h"
#include "covey/onnx.h"
#include "covey/weights.h"
#include "data/edition.h"
#include "models/ready/pretrained_file.h"

namespace covey::config {

/// Whether `weights`, relative to `folder`, are a transformer's folder or a name on the hub.
bool names_transformer(const std::filesystem::path& folder, Item weights);

/// Reads the files that the [model] of one trial after another names. Each is read once, so that
/// trials share its weights. These make `path` absolute, unless it is a name on the hub.
class Networks {
 public:
  template <class Kind>
  struct Loaded {
    Kind network;
    /// Of its weights.
    std::uint64_t checksum;
  };

  /// Paths are relative to `folder`.
  Networks(std::filesystem::path folder, models::Download download, data::Edition edition)
      : folder_(std::move(folder)), download_(std::move(download)), edition_(edition) {}

  const Loaded<models::Pretrained>& pretrained(Item& path,
                                               const models::PretrainedOptions& options);
  Loaded<models::Onnx> onnx(Item& path, const std::string& end_with);
  const Loaded<Weights>& weights(Item& path);

 private:
  /// A run folder stands for its winner.
  std::filesystem::path locate(Item& path) const;

  std::filesystem::path folder_;
  models::Download download_;
  data::Edition edition_;
  std::map<std::string, std::unique_ptr<models::PretrainedFile>> files_;
  std::map<std::string, Loaded<models::Pretrained>> cuts_;
  std::map<std::string, Loaded<std::shared_ptr<const detail::OnnxNetwork>>> onnx_files_;
  std::map<std::string, Loaded<Weights>> weights_;
};

}  // namespace covey::config
