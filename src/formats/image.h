#pragma once

// Image files, whichever their format. Damage is a `DataError` without the file's name.

#include <cstdint>
#include <string_view>

#include "covey/tensor.h"

namespace covey::formats {

inline constexpr std::int64_t kMostPixels = std::int64_t{1} << 28;

/// How many of a file's first bytes tell whether it is a picture.
inline constexpr std::int64_t kImageMagicBytes = 32;

/// "JPEG" or "PNG", which Covey reads; the name of another picture format, such as "HEIC", "WebP"
/// or "GIF"; or nothing.
std::string_view image_format(std::string_view first_bytes);
bool is_readable_image(std::string_view first_bytes);

/// [height, width, channels] as the picture is shown, after any EXIF rotation, with 1 channel if it
/// is grey and else 3. It reads the headers alone, and throws if `bytes` end within those.
Shape image_shape(std::string_view bytes);

/// Upright `u8` [height, width, channels], with 1 or 3 channels as asked.
Tensor decode_image(std::string_view bytes, std::int64_t channels);

/// Some rows and columns of a picture.
struct Box {
  std::int64_t top = 0;
  std::int64_t left = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
};

/// `pixels`, whose first lies at `top` and `left` in a picture.
struct ImagePart {
  Tensor pixels;
  std::int64_t top = 0;
  std::int64_t left = 0;
};

/// At least the pixels of `box`, which lies within the upright picture, as `decode_image` gives
/// them. Damage anywhere in the file is still an error, since it often shows only at the end.
ImagePart decode_image_part(std::string_view bytes, std::int64_t channels, const Box& box);

/// From `u8` [height, width, 1 or 3].
std::string encode_png(const Tensor& image);

}  // namespace covey::formats
