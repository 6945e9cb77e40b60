#pragma once

#include <filesystem>

namespace covey {

/// Whether `Model::save` has written into `folder`.
bool holds_model(const std::filesystem::path& folder);

}  // namespace covey
