#pragma once

#include "support/samples.h"

namespace covey::test {

/// A noisy PNG file of one grey `level`, with 1 or 3 channels.
std::string picture(int level, std::int64_t height = 8, std::int64_t width = 8,
                    std::int64_t channels = 3, unsigned seed = 0);

/// Writes `count` pictures into each of "dark", "light" and "medium" under `name`, and returns
/// that. With `mixed`, they differ in size and some are grey.
std::filesystem::path write_picture_folder(const Folder& folder, const std::string& name, int count,
                                           bool mixed = false);

}  // namespace covey::test
