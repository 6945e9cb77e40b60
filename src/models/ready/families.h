#pragma once

// The kinds of transformer that Covey reads, and what tells them apart.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "models/ready/origins.h"

namespace covey::models {

/// Whose embeddings and classifier a family has. XLM-R has RoBERTa's.
enum class Design : std::uint8_t { bert, distilbert, roberta, vit, dinov2 };

struct Family {
  Design design;
  /// What a checkpoint with a head puts before the names of the encoder's tensors.
  std::string_view prefix;
  /// Without that prefix.
  NameTable names;
  /// From what transformers 5 calls dense layers while it runs, and so PEFT in its files, to what
  /// checkpoints call them; if those differ.
  NameTable running_names = {};

  bool takes_images() const { return design >= Design::vit; }
};

/// By the "model_type" of a "config.json". Any other is a `DataError`.
const Family& family_of(const std::string& model_type);

/// Whether a layer, by its own name or its stored one, belongs to a classifier's head.
inline bool is_in_head(std::string_view name) {
  return name.starts_with("classifier") || name.starts_with("pre_classifier");
}

}  // namespace covey::models
