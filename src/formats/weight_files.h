#pragma once

// Named tensors in any of the formats that weights come in.

#include <filesystem>
#include <set>
#include <string>

#include "formats/safetensors.h"

namespace covey::formats {

struct WeightFile {
  /// "safetensors", "npz" or "ckpt".
  std::string format;
  NamedTensors tensors;
  Metadata metadata = {};
};

/// By its content. TensorFlow's endings of names are dropped, and arrays without names are called
/// as `positional_name` has it. Errors name the file.
WeightFile read_weight_file(const std::filesystem::path& path);

/// The files that an index of sharded safetensors names. `read_weight_file` reads all, given that.
std::set<std::filesystem::path> shards_in(const std::filesystem::path& index);

/// By the ending of its name.
void write_weight_file(const std::filesystem::path& path, const WeightFile& file);

/// Whether it looks like weights, of a format that is read or not, rather than like a data set.
bool holds_weights(const std::filesystem::path& path);

inline std::string positional_name(std::size_t position) {
  return "arr_" + std::to_string(position);
}

/// Whether all have such names, from 0 on.
bool are_positional(const NamedTensors& tensors);

}  // namespace covey::formats
