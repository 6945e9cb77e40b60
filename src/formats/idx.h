#pragma once

// IDX, the format of MNIST: two zero bytes, a type code, the rank, big-endian 32-bit sizes, and
// big-endian elements in row-major order.

#include <string_view>

#include "formats/array_layout.h"

namespace covey::formats {

bool is_idx(std::string_view first_bytes);

/// Leaves `stream` at the first element.
ArrayLayout read_idx_header(ByteStream& stream);

Tensor read_idx(ByteStream& stream);

}  // namespace covey::formats
