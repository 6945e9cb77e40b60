#pragma once

#include <vector>

#include "config/item.h"
#include "covey/transforms.h"

namespace covey::config {

/// Reads a list of transforms, each a table with a "type" or only that name, and writes their
/// defaults into it.
std::vector<data::Transform> read_augment(Item& list);

}  // namespace covey::config
