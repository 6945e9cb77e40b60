#pragma once

// The text file that lists a folder's TensorFlow checkpoints.

#include <filesystem>
#include <optional>

namespace covey::formats {

inline constexpr const char* kTfCheckpointState = "checkpoint";

/// The prefix as the file has it, if there is such a file.
std::optional<std::filesystem::path> latest_tf_checkpoint(const std::filesystem::path& folder);

/// The others stay listed.
void make_latest_tf_checkpoint(const std::filesystem::path& prefix);

}  // namespace covey::formats
