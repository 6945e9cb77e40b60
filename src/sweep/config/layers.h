#pragma once

#include <cstdint>
#include <functional>

#include "covey/nn/layers.h"
#include "sweep/config/item.h"

namespace covey::config {

/// Gives each layer without a name one, as `Scope::unique` would. Anything malformed is left for
/// `read_layers` to report.
void name_layers(Item& layers);

/// The model that runs a list of layers in turn, each in the scope of its name. Its errors name the
/// layer's line. `outputs` is called for `units = "outputs"`.
ModelFunction read_layers(Item& layers, const std::function<std::int64_t()>& outputs);

}  // namespace covey::config
