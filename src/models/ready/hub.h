#pragma once

#include <filesystem>

#include "covey/pretrained.h"

namespace covey::models {

/// What timm's folders on the hub call their files.
inline constexpr const char* kHubWeights = "model.safetensors";
inline constexpr const char* kHubConfig = "config.json";

/// Whether it reads as "owner/model", rather than as the name of a file of weights.
bool is_hub_name(const std::filesystem::path& source);

/// `source` if that is there; or else the folder of that name in the Hugging Face cache.
std::filesystem::path find_weights(const std::filesystem::path& source, const Download& download);

}  // namespace covey::models
