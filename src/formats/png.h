#pragma once

#include <string_view>

#include "formats/exif.h"

namespace covey::formats {

ImageHeader read_png_header(std::string_view bytes);

/// The picture as it is stored, in the header's channels: without alpha, and scaled to 8 bits.
Tensor decode_png(std::string_view bytes, Background background);

}  // namespace covey::formats
