#pragma once

// The Hugging Face cache, and the folders of models in it.

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace covey::formats {

inline constexpr const char* kHubWeights = "model.safetensors";
inline constexpr const char* kHubShards = "model.safetensors.index.json";
inline constexpr const char* kHubConfig = "config.json";

/// Whether it reads as "owner/model", rather than as the name of a file of weights.
bool is_hub_name(const std::filesystem::path& source);

/// What is wanted of a model on the hub.
struct HubRequest {
  /// Whether a folder has all that is needed.
  bool (*is_whole)(const std::filesystem::path& folder);
  /// As `hf download` takes them, for the message that says how to get them.
  std::string_view files;
  /// Whether a folder that is whole may still lack files that the hub has, and that would count.
  bool (*may_lack_more)(const std::filesystem::path& folder) = nullptr;
};

/// The folder of that name in the cache. If there is a `download`, it is called to fill any gap.
/// Otherwise a `MissingFileError` says how.
std::filesystem::path find_on_hub(const std::string& name, const HubRequest& request,
                                  const std::function<void(const std::string&)>& download);

}  // namespace covey::formats
