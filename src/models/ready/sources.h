#pragma once

// Finds the files of a pretrained network, and tells their kinds apart.

#include <filesystem>

#include "covey/pretrained.h"

namespace covey::models {

inline constexpr const char* kAdapterConfig = "adapter_config.json";
inline constexpr const char* kAdapterWeights = "adapter_model.safetensors";
inline constexpr const char* kImageProcessorConfig = "preprocessor_config.json";
inline constexpr const char* kSentenceModules = "modules.json";

/// Whether transformers or PEFT has saved into `folder`.
bool holds_transformer(const std::filesystem::path& folder);

/// Whether `source` is nothing on the disk, and reads as a name on the hub.
bool is_for_the_hub(const std::filesystem::path& source);

/// The folder of that name in the Hugging Face cache.
std::filesystem::path find_network_on_hub(const std::string& name, const Download& download);

/// Whether `source` is for `Pretrained`, and not a folder of Covey's, be that missing.
bool names_pretrained_network(const std::filesystem::path& source);

}  // namespace covey::models
