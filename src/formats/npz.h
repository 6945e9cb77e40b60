#pragma once

// NumPy's .npz: a ZIP archive of .npy files.

#include <filesystem>
#include <string_view>

#include "covey/tensor.h"

namespace covey::formats {

bool is_npz(std::string_view first_bytes);

/// Each array under its member's name, without ".npy".
NamedTensors read_npz(const std::filesystem::path& path);

}  // namespace covey::formats
