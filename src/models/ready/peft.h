#pragma once

// The folders in which PEFT keeps LoRA adapters.

#include <filesystem>
#include <string>

#include "covey/nn/lora.h"
#include "covey/tensor.h"

namespace covey::models {

struct PeftAdapter {
  /// A name on the hub, or a folder.
  std::string base;
  /// But for its targets, which the tensors tell.
  nn::Lora lora;
  /// The adapters and any head, named as in the base.
  NamedTensors tensors;
  /// What `labels_to_json` gave, if Covey wrote the folder.
  std::string labels;
};

/// A setting that Covey does not implement is a `DataError`.
PeftAdapter read_peft(const std::filesystem::path& folder);

}  // namespace covey::models
