#pragma once

// Pictures whose targets are pictures too, with a class for each pixel.

#include "data/location.h"

namespace covey::data {

/// The `pictures` of a folder, with the masks that the location's options name as "y".
Source with_mask_files(const Source& pictures, const Location& location);

/// Whether "y" has one number for each pixel of "x".
bool has_a_target_per_pixel(const Source& source);

/// Whether that is so because "y" comes from mask files. It then always moves with "x".
bool has_mask_files(const Source& source);

}  // namespace covey::data
