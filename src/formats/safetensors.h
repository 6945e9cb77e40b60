#pragma once

// safetensors: a 64-bit length, a JSON header that gives each tensor's type, shape and range of
// bytes, and those bytes.

#include <string>
#include <string_view>

#include "covey/tensor.h"

namespace covey::formats {

bool is_safetensors(std::string_view first_bytes);

NamedTensors decode_safetensors(std::string_view bytes);

/// Equal tensors always give equal bytes.
std::string encode_safetensors(const NamedTensors& tensors);

}  // namespace covey::formats
