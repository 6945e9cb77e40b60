#pragma once

#include <filesystem>

namespace covey {

/// The folder of the winner's first trial if `path` is a run folder, and otherwise `path`.
std::filesystem::path winner_or_itself(const std::filesystem::path& path);

}  // namespace covey
