#pragma once

// Images, and files of them as libjpeg writes them.

#include <cstdint>
#include <string>

#include "covey/tensor.h"

namespace covey::test {

/// `u8` noise, the same for the same seed.
Tensor random_pixels(const Shape& shape, unsigned seed);

struct JpegOptions {
  /// How many pixels share a sample of colour, across and down.
  int across = 2;
  int down = 2;
  bool progressive = false;
  /// The EXIF tag's value, or 0 for none.
  int orientation = 0;
  /// For four channels: whether they are stored as YCCK.
  bool ycck = false;
};

/// Of grey, RGB or inverted CMYK pixels, at the best quality.
std::string jpeg_bytes(const Tensor& image, const JpegOptions& options = {});

/// Rows and columns of [height, width, channels].
Tensor part_of(const Tensor& image, std::int64_t top, std::int64_t left, std::int64_t height,
               std::int64_t width);

/// Infinite if their shapes differ.
double largest_difference(const Tensor& a, const Tensor& b);

}  // namespace covey::test
