#pragma once

// NumPy's .npy, versions 1 to 3: a magic string, a Python dict that gives the type, the order and
// the shape, and the elements.

#include <string>
#include <string_view>

#include "covey/error.h"
#include "formats/array_layout.h"

namespace covey::formats {

/// A sound array of something else, such as strings.
class NotNumbersError : public DataError {
 public:
  using DataError::DataError;
};

bool is_npy(std::string_view first_bytes);

/// Leaves `stream` at the first element.
ArrayLayout read_npy_header(ByteStream& stream);

/// Reads numbers and booleans of any width, byte order and axis order. Pickles are refused.
Tensor read_npy(ByteStream& stream);

/// What comes before the elements, which follow as a tensor holds them.
std::string encode_npy_header(DType dtype, const Shape& shape);

std::string encode_npy(const Tensor& tensor);

}  // namespace covey::formats
