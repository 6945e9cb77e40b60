#pragma once

#include "covey/open.h"

namespace covey::data {

/// `open`, but damaged samples are still there under `OnError::skip`, for the caller to take out
/// once it knows how they are to be read.
Source open_with_damage(const std::filesystem::path& path, const OpenOptions& options);

}  // namespace covey::data
