#pragma once

#include <string_view>

#include "formats/exif.h"

namespace covey::formats {

ImageHeader read_bmp_header(std::string_view bytes);

/// As it is stored.
Tensor decode_bmp(std::string_view bytes, Background background);

}  // namespace covey::formats
