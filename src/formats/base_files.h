#pragma once

// Frozen weights that several models have in common. They are a safetensors file that is named
// after its contents, and each model's own file of weights has the way to it in its metadata.

#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include "formats/weight_files.h"

namespace covey::formats {

inline constexpr const char* kBaseKey = "covey_base";

/// Reads and writes each of them once. Any number of threads may call it.
class BaseFiles {
 public:
  /// If `own`, which lies in `folder`, names a base, adds that one's tensors and metadata to it.
  void complete(WeightFile& own, const std::filesystem::path& folder);

  /// Sees to it that `folder` has `base`, and returns the file's name.
  std::string keep(const WeightFile& base, const std::filesystem::path& folder);

 private:
  std::mutex mutex_;
  /// By their names.
  std::map<std::string, WeightFile> read_;
  std::set<std::string> kept_;
};

}  // namespace covey::formats
