#pragma once

#include <string_view>

#include "formats/exif.h"

namespace covey::formats {

ImageHeader read_jpeg_header(std::string_view bytes);

/// At least `box` of the picture as it is stored, in the header's channels.
ImagePart decode_jpeg(std::string_view bytes, const Box& box, bool is_strict);

}  // namespace covey::formats
