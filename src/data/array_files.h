#pragma once

// IDX, npy and npz files as sources.

#include <cstdint>
#include <filesystem>

#include "covey/data.h"

namespace covey::data {

/// Whether `path` is a file that starts as one of these does, plain or in gzip.
bool is_array_file(const std::filesystem::path& path);

/// Arrays that together take over `memory_bytes`, by default a quarter of the memory, are read
/// where they lie, or from a temporary copy if they are compressed, archived or column-major.
Source open_arrays(const std::filesystem::path& path, std::int64_t memory_bytes = 0);

}  // namespace covey::data
