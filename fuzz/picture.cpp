// JPEG, WebP, GIF, BMP and TIFF files with their EXIF data, whole and in part.

#include <algorithm>
#include <cstdint>
#include <string>

#include "covey/error.h"
#include "formats/image.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace covey;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    const Shape shape = formats::image_shape(bytes);
    // Larger pictures only make the search slow.
    if (shape.size() > 1 << 20) return 0;
    const formats::Box box{shape[0] / 3, shape[1] / 2, std::max<std::int64_t>(shape[0] / 4, 1), 1};
    formats::decode_image_part(bytes, 3, box);
    if (formats::decode_image(bytes, shape[2]).shape() != shape) __builtin_trap();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
