#pragma once

#include <string_view>

#include "formats/exif.h"

namespace covey::formats {

ImageHeader read_tiff_header(std::string_view bytes);

/// As it is stored.
Tensor decode_tiff(std::string_view bytes, Background background);

}  // namespace covey::formats
