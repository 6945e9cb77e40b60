#pragma once

// What other frameworks call the variables of a ready architecture, and how they lay them out.

#include <cstdint>
#include <string_view>
#include <vector>

#include "models/ready/origins.h"

namespace covey::models {

enum class Dialect : std::uint8_t { covey, timm, torchvision, tensorlayer };

Dialect dialect_of(const NamedTensors& tensors);

/// For each variable of `graph`, which holds one whole `architecture` or its first layers.
std::vector<Origin> origins_of(const GraphState& graph, std::string_view architecture,
                               Dialect dialect);

}  // namespace covey::models
