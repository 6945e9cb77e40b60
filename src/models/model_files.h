#pragma once

#include <filesystem>

#include "covey/model.h"

namespace covey {

/// Whether `Model::save` has written into `folder`.
bool holds_model(const std::filesystem::path& folder);

/// Whether saving `model` there would change nothing.
bool holds_model(const std::filesystem::path& folder, const Model& model);

}  // namespace covey
