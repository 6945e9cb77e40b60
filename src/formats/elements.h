#pragma once

#include <cstddef>

#include "covey/tensor.h"

namespace covey::formats {

/// How a file stores a number, in NumPy's terms.
struct ElementFormat {
  /// 'f' float, 'i' signed, 'u' unsigned, 'b' boolean; or that of `kBrainFloat`.
  char kind;
  std::size_t bytes;
  bool big_endian = false;

  bool is_supported() const;
  bool operator==(const ElementFormat& other) const = default;
};

/// bf16, the upper half of an f32, which NumPy lacks.
inline constexpr ElementFormat kBrainFloat{'B', 2};

ElementFormat element_format(DType dtype);

/// The values that `raw`, a flat `u8` tensor, stores. It is used up. Types that tensors lack become
/// the next wider one that they have.
Tensor decode_elements(Tensor raw, const ElementFormat& format, const Shape& shape);

}  // namespace covey::formats
