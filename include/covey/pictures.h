#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "covey/data.h"
#include "covey/export.h"
#include "covey/open.h"

namespace covey::data {

/// Picture files in the order given, each with the name of its class unless there are no `labels`.
COVEY_API Source from_pictures(const std::vector<std::filesystem::path>& files,
                               std::vector<std::string> labels = {},
                               const OpenOptions& options = {});

}  // namespace covey::data
