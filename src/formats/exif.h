#pragma once

#include <string_view>

#include "formats/image.h"

namespace covey::formats {

/// How stored pixels become the upright picture: first the reversals, then the transposition.
struct Orientation {
  bool reverses_rows = false;
  bool reverses_columns = false;
  bool transposes = false;

  bool operator==(const Orientation&) const = default;
};

/// For a value of the EXIF or TIFF tag. An unknown one leaves the picture as it is stored.
Orientation orientation_of(std::uint64_t value);

/// From EXIF data, which start with a TIFF header. As in viewers, a tag that is absent or cannot be
/// read leaves the picture as it is stored.
Orientation read_orientation(std::string_view exif);

/// What an image file's headers say.
struct ImageHeader {
  /// [height, width, 1 or 3] as stored.
  Shape stored;
  Orientation orientation = {};

  Shape upright() const;

  /// Where a box of the upright picture is stored.
  Box stored_box(const Box& box) const;

  /// A part of the stored picture as a part of the upright one.
  ImagePart turned(const ImagePart& part) const;
};

/// Throws a `DataError` if a picture of that size is over `kMostPixels`.
void check_pixel_count(std::int64_t height, std::int64_t width);

}  // namespace covey::formats
