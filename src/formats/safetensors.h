#pragma once

// safetensors: a 64-bit length, a JSON header that gives each tensor's type, shape and range of
// bytes, and those bytes.

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "covey/tensor.h"

namespace covey::formats {

bool is_safetensors(std::string_view first_bytes);

using Metadata = std::map<std::string, std::string>;

/// Also fills `metadata`, if that is given.
NamedTensors decode_safetensors(std::string_view bytes, Metadata* metadata = nullptr);

/// The same for a file, which is read a tensor at a time.
NamedTensors read_safetensors(const std::filesystem::path& path, Metadata* metadata = nullptr);

/// Gives `take` what `encode_safetensors` returns, in pieces.
void write_safetensors(const NamedTensors& tensors, const Metadata& metadata,
                       const std::function<void(std::string_view)>& take);

/// Equal tensors always give equal bytes.
std::string encode_safetensors(const NamedTensors& tensors, const Metadata& metadata = {});

}  // namespace covey::formats
