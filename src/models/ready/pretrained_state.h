#pragma once

#include <optional>
#include <string>
#include <vector>

#include "covey/nn/lora.h"
#include "covey/pretrained.h"
#include "models/ready/encoder.h"

namespace covey {

/// How photos are brought to a network's size.
struct PhotoSize {
  std::int64_t shorter_side;
  Size2d crop;
  data::Interpolation interpolation = data::Interpolation::bilinear;
  /// Without a `shorter_side`, they are stretched to this.
  Size2d stretched = 0;
};

namespace models {

/// What a transformer has beside its weights.
struct Transformer {
  /// Its name on the hub, or its folder; for an adapter, those of its base.
  std::string source;
  EncoderConfig config;
  Pooling pooling = {};
  std::optional<text::Tokenizer> tokenizer = std::nullopt;
  /// Those that it was read with. Its targets are whole paths.
  std::optional<nn::Lora> adapters = std::nullopt;

  /// Of what decides its results and shows in no weight.
  std::uint32_t checksum() const;
};

}  // namespace models

struct detail::PretrainedState {
  std::string architecture;
  std::string end_with;
  /// Of its last layer if it is not cut, or 0 if it has no classifier.
  std::int64_t classes = 0;
  /// Nothing writes them.
  NamedTensors weights = {};
  /// Empty, or the two variables of the layer `kNormalize`.
  NamedTensors normalization = {};
  std::optional<PhotoSize> size = std::nullopt;
  /// Null for a ready architecture.
  std::shared_ptr<const models::Transformer> transformer = nullptr;
};

namespace models {

inline constexpr const char* kNormalize = "normalize";

/// As `PretrainedState` has it.
NamedTensors normalization_of(const std::vector<double>& mean,
                              const std::vector<double>& deviation);

/// `Pretrained::operator()` for a transformer. Of `options`, it sets all but `freezes_body` and
/// `joins_features`.
Value build_transformer(const Scope& scope, const Value& x, const detail::PretrainedState& state,
                        EncoderOptions options);

}  // namespace models
}  // namespace covey
