#pragma once

#include <cstdint>

#include "covey/data.h"

namespace covey::data {

/// Some of the source's images, chosen by `seed`, as one `u8` [height, width, 3]. With random
/// transforms, each has a row: first as validation sees it, and then several draws. `f32` values
/// are stretched over the visible range.
Tensor preview_sheet(const Source& source, std::int64_t seed);

}  // namespace covey::data
