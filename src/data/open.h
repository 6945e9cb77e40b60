#pragma once

#include "covey/open.h"

namespace covey::data {

/// `open`, but damaged samples are still there under `OnError::skip`, for the caller to take out
/// once it knows how they are to be read.
Source open_with_damage(const std::filesystem::path& path, const OpenOptions& options);

/// `raw` without its damaged samples if `options` ask for that, and with their positive class,
/// image size and mean.
Source with_options(const Source& raw, const OpenOptions& options);

}  // namespace covey::data
