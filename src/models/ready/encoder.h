#pragma once

// One transformer encoder, which a config makes into any of the families.

#include <cstdint>
#include <string>
#include <vector>

#include "models/ready/encoder_config.h"

namespace covey::models {

/// How tokens become one vector.
struct Pooling {
  enum class Mode : std::uint8_t { first, max, mean, sum_over_root, mean_of_rest };

  /// Their results are set side by side.
  std::vector<Mode> modes = {Mode::first};
  /// BERT's pooler.
  bool has_dense = false;
  /// To a length of 1.
  bool normalizes = false;
};

inline constexpr const char* kPool = "pool";
inline constexpr const char* kPoolerWeight = "pool/dense/weight";
inline constexpr const char* kClassifier = "classifier";

struct EncoderOptions {
  std::string end_with = {};
  /// If above 0, it ends in its family's classifier, and otherwise in `pooling`.
  std::int64_t classes = 0;
  Pooling pooling = {};
  /// All but the head, which includes BERT's pooler if that is new.
  bool freezes_body = false;
  bool has_new_pooler = false;
  /// Whether the classifier takes a table's other columns too.
  bool joins_features = false;
};

/// `x` is ids [batch, time] that are padded with zeros, or normalised images. The layers are
/// "embeddings", "layer0" and so on, "norm" for images, "pool", any "pre_classifier", and
/// "classifier". Dropout starts with the first layer that learns, so what is before can be cached.
Value encoder(const Scope& scope, const Value& x, const EncoderConfig& config,
              const EncoderOptions& options);

/// A new input of the kind that `encoder` takes.
Value encoder_input(const Graph& graph, const EncoderConfig& config);

}  // namespace covey::models
