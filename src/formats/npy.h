#pragma once

// NumPy's .npy, versions 1 to 3: a magic string, a Python dict that gives the type, the order and
// the shape, and the elements.

#include <string>
#include <string_view>

#include "formats/byte_stream.h"

namespace covey::formats {

bool is_npy(std::string_view first_bytes);

/// Reads numbers and booleans of any width, byte order and axis order. Pickles are refused.
Tensor read_npy(ByteStream& stream);

std::string encode_npy(const Tensor& tensor);

}  // namespace covey::formats
