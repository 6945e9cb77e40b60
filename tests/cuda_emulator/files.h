#pragma once

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>

namespace emulator {

/// In place of machine code, the emulated NVRTC gives this and then the source.
inline constexpr std::string_view kImageStart = "// For Covey's CUDA emulator\n";

inline std::string setting(const char* variable, const std::string& fallback) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : fallback;
}

inline std::string contents_of(const std::filesystem::path& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

/// Where what is made from `key` is kept, whether or not it is there yet.
inline std::filesystem::path cache_file(const std::string& key, const std::string& ending) {
  const std::filesystem::path folder =
      setting("COVEY_EMULATOR_CACHE", setting("HOME", "/tmp") + "/.cache/covey/emulator");
  std::filesystem::create_directories(folder);
  return folder / (std::to_string(std::hash<std::string>()(key)) + "-" +
                   std::to_string(key.size()) + ending);
}

/// For writing `path` so that other processes see all of it or none.
inline std::string draft_of(const std::filesystem::path& path) {
  return path.string() + "." + std::to_string(gettid());
}

}  // namespace emulator
