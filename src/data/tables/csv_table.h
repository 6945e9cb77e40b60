#pragma once

#include <filesystem>

#include "covey/data.h"
#include "covey/open.h"

namespace covey::data {

/// A CSV or TSV file as a table. Errors name the file. Those about its columns and cells come only
/// with the schema, so that a file which is to be `reinterpreted` need not make sense by itself.
Source open_csv(const std::filesystem::path& path, const OpenOptions& options = {});

}  // namespace covey::data
