#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/layers.h"
#include "covey/nn/lora.h"
#include "models/ready/catalogue.h"

namespace covey::config {

/// What [model] says. The files that it names have not been read.
struct ModelConfig {
  /// The network that the layers go on top of: an architecture, an ONNX file, a transformer or
  /// none.
  std::string architecture;
  models::Architecture kind{};
  bool has_onnx = false;
  bool has_transformer = false;
  std::string end_with;
  bool has_weights = false;

  /// Null if there are none.
  std::shared_ptr<const std::vector<Layer>> layers;

  bool freezes_base = false;
  std::vector<std::string> freeze;

  std::optional<nn::Lora> lora;

  bool has_base() const { return has_onnx || has_transformer || !architecture.empty(); }
};

/// Paths are relative to `folder`. It looks at what kind of weights they name.
ModelConfig read_model(Item& table, const std::filesystem::path& folder);

}  // namespace covey::config
