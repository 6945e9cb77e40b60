#pragma once

#include <vector>

#include "covey/transforms.h"
#include "sweep/config/item.h"

namespace covey::config {

/// Reads a list of transforms, each a table with a "type" or only that name, and writes their
/// defaults into it.
std::vector<data::Transform> read_augment(Item& list);

}  // namespace covey::config
