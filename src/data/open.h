#pragma once

#include "covey/open.h"
#include "data/edition.h"
#include "data/preprocessing.h"

namespace covey::data {

/// `open` for data that is to be prepared as other data was. Damaged samples are still there under
/// `OnError::skip`, for the caller to take out once it is prepared.
Source open_like(const Preprocessing& preprocessing, const std::filesystem::path& path,
                 const OpenOptions& options = {});

/// `open`, by the rules of an `edition`.
Source open_in(Edition edition, const std::filesystem::path& path, const OpenOptions& options);

/// Throws for an option that does not apply to the format of `source`.
void refuse_unused_options(const Source& source, const OpenOptions& options);

/// `raw` without its damaged samples if `options` ask for that, and with their positive class,
/// image size and mean.
Source with_options(const Source& raw, const OpenOptions& options);

}  // namespace covey::data
