#include "formats/exif.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/fail.h"
#include "base/wording.h"

namespace covey::formats {
namespace {

/// For the tag's values 1 to 8.
constexpr auto kOrientations = std::array{
    Orientation{},
    Orientation{.reverses_columns = true},
    Orientation{.reverses_rows = true, .reverses_columns = true},
    Orientation{.reverses_rows = true},
    Orientation{.transposes = true},
    Orientation{.reverses_rows = true, .transposes = true},
    Orientation{.reverses_rows = true, .reverses_columns = true, .transposes = true},
    Orientation{.reverses_columns = true, .transposes = true},
};

/// The number in `count` bytes at `offset`, or 0 if those are not all there.
std::uint64_t exif_number_at(std::string_view exif, std::uint64_t offset, std::uint64_t count) {
  if (offset + count > exif.size()) return 0;
  const bool is_big_endian = exif.front() == 'M';
  std::uint64_t number = 0;
  for (std::uint64_t i = 0; i < count; ++i) {
    const char byte = exif[offset + (is_big_endian ? i : count - 1 - i)];
    number = number << 8U | static_cast<std::uint8_t>(byte);
  }
  return number;
}

Box reversed(Box box, const Orientation& orientation, const Shape& whole) {
  if (orientation.reverses_rows) box.top = whole[0] - box.top - box.height;
  if (orientation.reverses_columns) box.left = whole[1] - box.left - box.width;
  return box;
}

Box transposed(const Box& box) { return {box.left, box.top, box.width, box.height}; }

/// Fills `to` in narrow strips, so that a transposition reads each cache line while it is there.
template <std::int64_t Channels>
void gather_pixels(const std::byte* first, std::int64_t row_step, std::int64_t column_step,
                   Tensor& to) {
  constexpr std::int64_t kStrip = 128;
  const std::int64_t height = to.shape()[0];
  const std::int64_t width = to.shape()[1];
  std::byte* pixels = to.mutable_bytes();
  for (std::int64_t left = 0; left < width; left += kStrip) {
    const std::int64_t right = std::min(left + kStrip, width);
    for (std::int64_t row = 0; row < height; ++row) {
      for (std::int64_t column = left; column < right; ++column) {
        std::memcpy(pixels + (row * width + column) * Channels,
                    first + (row * row_step + column * column_step), Channels);
      }
    }
  }
}

}  // namespace

Orientation orientation_of(std::uint64_t value) {
  return value >= 1 && value <= kOrientations.size() ? kOrientations[value - 1] : Orientation{};
}

Orientation read_orientation(std::string_view exif) {
  constexpr std::uint64_t kOrientationTag = 0x0112;
  constexpr std::uint64_t kEntryBytes = 12;
  constexpr std::uint64_t kLongType = 4;
  if (!exif.starts_with("II") && !exif.starts_with("MM")) return {};
  const std::uint64_t directory = exif_number_at(exif, 4, 4);
  const std::uint64_t end = std::min<std::uint64_t>(
      directory + exif_number_at(exif, directory, 2) * kEntryBytes, exif.size());
  for (std::uint64_t entry = directory + 2; entry < end; entry += kEntryBytes) {
    if (exif_number_at(exif, entry, 2) != kOrientationTag) continue;
    const bool is_long = exif_number_at(exif, entry + 2, 2) == kLongType;
    return orientation_of(exif_number_at(exif, entry + 8, is_long ? 4 : 2));
  }
  return {};
}

Shape ImageHeader::upright() const {
  return orientation.transposes ? Shape{stored[1], stored[0], stored[2]} : stored;
}

Box ImageHeader::stored_box(const Box& box) const {
  return reversed(orientation.transposes ? transposed(box) : box, orientation, stored);
}

ImagePart ImageHeader::turned(const ImagePart& part) const {
  if (orientation == Orientation{}) return part;
  const Shape& shape = part.pixels.shape();
  const std::byte* first = part.pixels.bytes();
  std::int64_t row_step = shape[1] * shape[2];
  std::int64_t column_step = shape[2];
  if (orientation.reverses_rows) {
    first += (shape[0] - 1) * row_step;
    row_step = -row_step;
  }
  if (orientation.reverses_columns) {
    first += (shape[1] - 1) * column_step;
    column_step = -column_step;
  }
  Box box = reversed({part.top, part.left, shape[0], shape[1]}, orientation, stored);
  if (orientation.transposes) {
    box = transposed(box);
    std::swap(row_step, column_step);
  }
  Tensor pixels = Tensor::uninitialized(DType::u8, {box.height, box.width, shape[2]});
  (shape[2] == 1 ? gather_pixels<1> : gather_pixels<3>)(first, row_step, column_step, pixels);
  return {pixels, box.top, box.left};
}

void check_pixel_count(std::int64_t height, std::int64_t width) {
  if (height > kMostPixels || width > kMostPixels || height * width > kMostPixels) {
    fail<DataError>("a picture {} high and {} wide is over the limit of 2^28 pixels",
                    with_commas(height), with_commas(width));
  }
}

}  // namespace covey::formats
