#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "covey/nn/layers.h"
#include "formats/json.h"
#include "models/ready/families.h"

namespace covey::models {

/// What a classifier's numbers go through to become predictions.
enum class Link : std::uint8_t { softmax, sigmoid, none };

/// What a transformer's "config.json" says.
struct EncoderConfig {
  std::string model_type;
  const Family* family = nullptr;
  std::int64_t width = 0;
  std::int64_t layers = 0;
  std::int64_t heads = 0;
  /// Of each layer's "hidden".
  std::int64_t units = 0;
  /// `none` stands for the approximation of GELU by tanh.
  Activation activation = Activation::gelu;
  double epsilon = 0;
  double dropout = 0;
  double attention_dropout = 0;
  double head_dropout = 0;
  /// Of new weights.
  double deviation = 0;

  /// For text: the rows of its three embeddings, and the id that RoBERTa counts positions from.
  std::int64_t words = 0;
  std::int64_t positions = 0;
  std::int64_t types = 0;
  std::int64_t pad_id = 0;

  /// For images.
  Size2d image = 0;
  Size2d patch = 0;
  std::int64_t channels = 0;
  bool has_attention_bias = true;

  /// The class that the checkpoint was saved from, if that has a head that Covey lacks.
  std::string foreign_head = {};
  std::vector<std::string> labels = {};
  Link link = Link::softmax;

  Design design() const { return family->design; }

  /// How many tokens a text may have.
  std::int64_t longest() const {
    return positions - (design() == Design::roberta ? pad_id + 1 : 0);
  }
};

/// Call it within `formats::read_json`. A setting that Covey does not implement is a `DataError`.
EncoderConfig read_encoder_config(const nlohmann::json& document);

/// Reads "id2label" and "problem_type", or gives what that reads.
void read_labels(const nlohmann::json& document, EncoderConfig& config);
nlohmann::json labels_to_json(const std::vector<std::string>& labels, Link link);

}  // namespace covey::models
