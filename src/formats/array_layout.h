#pragma once

// The elements that follow the header of an IDX or npy file.

#include <cstdint>
#include <string>

#include "covey/tensor.h"
#include "formats/byte_stream.h"
#include "formats/elements.h"

namespace covey::formats {

struct ArrayLayout {
  ElementFormat format;
  Shape shape;
  bool is_column_major = false;

  std::int64_t byte_size() const { return shape.size() * static_cast<std::int64_t>(format.bytes); }

  /// "an array of shape [3, 2]".
  std::string describe() const;

  /// Throws if a stream of `capacity` bytes is too short for it.
  void require_room(double capacity) const;
};

/// The same bytes, a flat `u8` tensor, with the last axis running fastest.
Tensor to_row_major(const Tensor& raw, const ArrayLayout& layout);

/// Reads the rest of `stream`. Sizes that it or the memory cannot hold are refused before
/// allocating.
Tensor read_array(ByteStream& stream, const ArrayLayout& layout);

}  // namespace covey::formats
