#pragma once

#include <cstdint>
#include <string_view>

#include "covey/tensor.h"

namespace covey {

/// The CRC32C of `bytes`, if they follow others whose checksum is `before`.
std::uint32_t crc32c(std::string_view bytes, std::uint32_t before = 0);

inline std::string_view bytes_of(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.bytes()), tensor.byte_size()};
}

}  // namespace covey
