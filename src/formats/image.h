#pragma once

// Image files, whichever their format. Damage is a `DataError` without the file's name.

#include <cstdint>
#include <string_view>

#include "covey/tensor.h"

namespace covey::formats {

inline constexpr std::int64_t kMostPixels = std::int64_t{1} << 28;

/// How many of a file's first bytes tell whether it is a picture.
inline constexpr std::int64_t kImageMagicBytes = 32;

inline constexpr std::string_view kReadableImages = "JPEG, PNG, WebP, GIF, BMP and TIFF";

/// What a picture's clear parts show. With `none`, that is whatever colours the file has there.
enum class Background : std::uint8_t { white, black, none };

struct Decoding {
  Background background = Background::white;
  /// Whether all is refused but PNG and JPEG without stray bytes, as in the first edition.
  bool is_strict = false;

  bool operator==(const Decoding&) const = default;
};

/// The name of a picture's format, such as "JPEG", or "HEIC" which is not read; or nothing.
std::string_view image_format(std::string_view first_bytes);
bool is_readable_image(std::string_view first_bytes, bool is_strict = false);

/// [height, width, channels] as the picture is shown, after any EXIF rotation, with 1 channel if it
/// is grey and else 3. It reads the headers alone, and throws if `bytes` end within those.
Shape image_shape(std::string_view bytes);

/// Upright `u8` [height, width, channels], with 1 or 3 channels as asked. Of several frames or
/// pages, it is the first.
Tensor decode_image(std::string_view bytes, std::int64_t channels, Decoding decoding = {});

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
ImagePart decode_image_part(std::string_view bytes, std::int64_t channels, const Box& box,
                            Decoding decoding = {});

/// From `u8` [height, width, 1 or 3].
std::string encode_png(const Tensor& image);

}  // namespace covey::formats
