#pragma once

#include "covey/data.h"

namespace covey::data {

/// The samples of `first` and then those of `second`, which must have been `prepared` like it.
Source joined(const Source& first, const Source& second);

}  // namespace covey::data
