#pragma once

// Laying pictures with transparency over a background.

#include <cstdint>

#include "formats/image.h"

namespace covey::formats {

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
