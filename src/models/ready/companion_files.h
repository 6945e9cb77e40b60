#pragma once

// What the files beside a transformer's config and weights say.

#include <filesystem>
#include <optional>

#include "models/ready/pretrained_state.h"

namespace covey::models {

/// As sentence-transformers' files have it, if `folder` has any.
std::optional<Pooling> read_sentence_pooling(const std::filesystem::path& folder);

/// With the length that the files give, as far as the network takes that; if `folder` has one.
std::optional<text::Tokenizer> read_own_tokenizer(const std::filesystem::path& folder,
                                                  const EncoderConfig& config);

/// Sets the size and the normalisation. Without a file, pixels stay on the scale of 0 to 1.
void read_image_processor(const std::filesystem::path& folder, const EncoderConfig& config,
                          detail::PretrainedState& state);

}  // namespace covey::models
