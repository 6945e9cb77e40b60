#pragma once

#include <filesystem>

#include "config/item.h"

namespace covey::config {

/// Makes the text in `item`, a path that is relative to a config's `folder`, absolute.
void resolve_path(const std::filesystem::path& folder, Item& item);

}  // namespace covey::config
