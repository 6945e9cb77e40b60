#pragma once

// The decoders behind "image.h", which have a file each, and how they lay pictures with
// transparency over a background.

#include <cstdint>
#include <string_view>

#include "formats/exif.h"

namespace covey::formats {

ImageHeader read_bmp_header(std::string_view bytes);
ImageHeader read_gif_header(std::string_view bytes);
ImageHeader read_jpeg_header(std::string_view bytes);
ImageHeader read_png_header(std::string_view bytes);
ImageHeader read_tiff_header(std::string_view bytes);
ImageHeader read_webp_header(std::string_view bytes);

/// The picture as it is stored, in the header's channels: without alpha, and scaled to 8 bits.
Tensor decode_bmp(std::string_view bytes, Background background);
Tensor decode_gif(std::string_view bytes, Background background);
Tensor decode_png(std::string_view bytes, Background background);
Tensor decode_tiff(std::string_view bytes, Background background);
Tensor decode_webp(std::string_view bytes, Background background);

/// The same of at least `box`.
ImagePart decode_jpeg(std::string_view bytes, const Box& box, bool is_strict);

/// The light that a background adds to a pixel which has `alpha`, times 255.
inline unsigned light_of(Background background, unsigned alpha) {
  return background == Background::white ? 255 * (255 - alpha) : 0;
}

inline std::uint8_t laid_over(Background background, unsigned value, unsigned alpha) {
  if (background == Background::none) return value;
  return (value * alpha + light_of(background, alpha) + 127) / 255;
}

/// `u8` of `shape`, from `pixels` that have `bytes_each`, of which the last is alpha. Of colours, a
/// `shape` with one channel takes the first.
inline Tensor laid_over(Background background, const std::uint8_t* pixels, int bytes_each,
                        const Shape& shape) {
  Tensor result = Tensor::uninitialized(DType::u8, shape);
  const std::span values = result.mutable_values<std::uint8_t>();
  const std::int64_t channels = shape[2];
  for (auto to = values.begin(); to != values.end(); pixels += bytes_each) {
    for (std::int64_t channel = 0; channel < channels; ++channel)
      *to++ = laid_over(background, pixels[channel], pixels[bytes_each - 1]);
  }
  return result;
}

}  // namespace covey::formats
