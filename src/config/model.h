#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/layers.h"
#include "models/ready/catalogue.h"

namespace covey::config {

/// What [model] says. The files that it names have not been read.
struct ModelConfig {
  /// The network that the layers go on top of: an architecture, an ONNX file, or neither.
  std::string architecture;
  models::Architecture kind{};
  bool has_onnx = false;
  std::string end_with;
  bool has_weights = false;

  /// Null if there are none.
  std::shared_ptr<const std::vector<Layer>> layers;

  bool freezes_base = false;
  std::vector<std::string> freeze;

  bool has_base() const { return has_onnx || !architecture.empty(); }
};

ModelConfig read_model(Item& table);

}  // namespace covey::config
