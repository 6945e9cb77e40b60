#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "covey/nn/layers.h"
#include "sweep/config/item.h"

namespace covey::config {

/// Gives each layer without a name one, as `Scope::unique` would. Anything malformed is left for
/// `read_layers` to report.
void name_layers(Item& layers);

/// What layers need to know of the data.
struct DataSizes {
  /// For `units = "outputs"`.
  std::function<std::int64_t()> outputs;
  /// The size of an embedding, which the config may have given.
  std::function<std::int64_t(std::optional<std::int64_t>)> ids;
  /// Whether there are columns beside a text. They join once the time axis has ended.
  bool has_features = false;
  /// Whether "y" has the time axis of "x".
  bool has_step_targets = false;
};

/// Whether a list that has been read takes zeros at the end of its input for padding, and keeps the
/// time axis.
bool masks_zero(Item& layers);

/// The model that runs a list of layers in turn, each in the scope of its name. Its errors name the
/// layer's line.
ModelFunction read_layers(Item& layers, const DataSizes& sizes);

}  // namespace covey::config
