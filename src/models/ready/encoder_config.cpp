#include "models/ready/encoder_config.h"

#include <algorithm>

#include "base/bounds.h"
#include "base/names.h"

namespace covey::models {
namespace {

using Document = nlohmann::json;
using formats::is_set;
using formats::refuse_setting;
using formats::value_or;

constexpr Names<Activation, 6> kActivations = {{{"gelu", Activation::gelu},
                                                {"gelu_new", Activation::none},
                                                {"gelu_pytorch_tanh", Activation::none},
                                                {"relu", Activation::relu},
                                                {"silu", Activation::silu},
                                                {"swish", Activation::silu}}};

constexpr Names<Link, 3> kProblemTypes = {{{"single_label_classification", Link::softmax},
                                           {"multi_label_classification", Link::sigmoid},
                                           {"regression", Link::none}}};

/// Reads keys, with the defaults that transformers has.
class Keys {
 public:
  explicit Keys(const Document& document) : document_(document) {}

  double number(const std::string& key, double fallback, const Bounds& bounds) const {
    const double value = value_or(document_, key, fallback);
    if (!bounds.holds(value)) refuse_setting(document_, key);
    return value;
  }

  std::int64_t count(const std::string& key, double fallback, double most = 1 << 24) const {
    const double value = number(key, fallback, kCount);
    if (value > most || value != std::floor(value)) refuse_setting(document_, key);
    return static_cast<std::int64_t>(value);
  }

  double rate(const std::string& key, double fallback) const {
    return number(key, fallback, kZeroToBelowOne);
  }

  Size2d size(const std::string& key, double fallback) const {
    constexpr double kLongestSide = 1 << 14;
    if (!value_or(document_, key, Document()).is_array()) return count(key, fallback, kLongestSide);
    const auto side = [&](int axis) {
      return Keys(Document{{key, document_.at(key).at(axis)}}).count(key, fallback, kLongestSide);
    };
    return {side(0), side(1)};
  }

  template <class Choice, std::size_t Count>
  Choice choice(const std::string& key, const Names<Choice, Count>& names) const {
    const std::string given = value_or(document_, key, std::string(names[0].first));
    for (const auto& [name, value] : names) {
      if (name == given) return value;
    }
    refuse_setting(document_, key);
  }

 private:
  const Document& document_;
};

void refuse_what_is_not_implemented(const Document& document) {
  for (const char* key : {"auto_map", "is_decoder", "is_causal", "is_encoder_decoder",
                          "add_cross_attention", "pruned_heads", "quantization_config",
                          "use_swiglu_ffn", "drop_path_rate", "num_register_tokens"}) {
    if (is_set(document, key)) refuse_setting(document, key);
  }
  if (value_or<std::string>(document, "position_embedding_type", "absolute") != "absolute")
    refuse_setting(document, "position_embedding_type");
}

constexpr double kMostLayers = 256;

void read_distilbert_layers(const Keys& keys, EncoderConfig& config) {
  config.width = keys.count("dim", 768);
  config.layers = keys.count("n_layers", 6, kMostLayers);
  config.heads = keys.count("n_heads", 12);
  config.units = keys.count("hidden_dim", 3072);
  config.activation = keys.choice("activation", kActivations);
  config.epsilon = 1e-12;
  config.dropout = keys.rate("dropout", 0.1);
  config.attention_dropout = keys.rate("attention_dropout", 0.1);
  config.head_dropout = keys.rate("seq_classif_dropout", 0.2);
}

void read_usual_layers(const Keys& keys, EncoderConfig& config) {
  const bool is_dinov2 = config.design() == Design::dinov2;
  const double usual_dropout = config.family->takes_images() ? 0 : 0.1;
  config.width = keys.count("hidden_size", 768);
  config.layers = keys.count("num_hidden_layers", 12, kMostLayers);
  config.heads = keys.count("num_attention_heads", 12);
  config.units = is_dinov2 ? config.width * keys.count("mlp_ratio", 4, 64)
                           : keys.count("intermediate_size", 3072);
  config.activation = keys.choice("hidden_act", kActivations);
  config.epsilon = keys.number("layer_norm_eps", is_dinov2 ? 1e-6 : 1e-12, kPositive);
  config.dropout = keys.rate("hidden_dropout_prob", usual_dropout);
  config.attention_dropout = keys.rate("attention_probs_dropout_prob", usual_dropout);
  if (!config.family->takes_images())
    config.head_dropout = keys.rate("classifier_dropout", config.dropout);
}

void read_input(const Document& document, EncoderConfig& config) {
  const Keys keys(document);
  if (config.family->takes_images()) {
    config.image = keys.size("image_size", 224);
    config.patch = keys.size("patch_size", config.design() == Design::vit ? 16 : 14);
    config.channels = keys.count("num_channels", 3, 64);
    config.has_attention_bias = value_or(document, "qkv_bias", true);
    if (config.patch.height > config.image.height || config.patch.width > config.image.width)
      fail<DataError>("its patches are larger than its images");
    return;
  }
  const bool is_roberta = config.design() == Design::roberta;
  config.words = keys.count("vocab_size", config.model_type == "roberta" ? 50265 : 30522);
  config.positions = keys.count("max_position_embeddings", 512);
  if (config.design() != Design::distilbert) config.types = keys.count("type_vocab_size", 2);
  if (is_roberta)
    config.pad_id = static_cast<std::int64_t>(keys.number("pad_token_id", 1, kCountOrZero));
  if (config.longest() < 1) fail<DataError>("it has no position for any token");
}

}  // namespace

EncoderConfig read_encoder_config(const Document& document) {
  EncoderConfig config{document.at("model_type")};
  config.family = &family_of(config.model_type);
  refuse_what_is_not_implemented(document);
  const Keys keys(document);
  (config.design() == Design::distilbert ? read_distilbert_layers : read_usual_layers)(keys,
                                                                                       config);
  if (config.width % config.heads != 0)
    fail<DataError>("its {} features cannot be shared evenly by {} heads", config.width,
                    config.heads);
  if (is_set(document, "head_dim") && document.at("head_dim") != config.width / config.heads)
    refuse_setting(document, "head_dim");
  config.deviation = keys.number("initializer_range", 0.02, kNotNegative);
  read_input(document, config);
  read_labels(document, config);
  for (const std::string& name : value_or(document, "architectures", std::vector<std::string>())) {
    for (const char* task :
         {"ForTokenClassification", "ForQuestionAnswering", "ForMultipleChoice"}) {
      if (name.ends_with(task)) config.foreign_head = name;
    }
  }
  return config;
}

void read_labels(const Document& document, EncoderConfig& config) {
  const Document names = value_or(document, "id2label", Document::object());
  config.labels.clear();
  for (std::size_t label = 0; label < names.size(); ++label) {
    const Document& name = names.at(std::to_string(label));
    config.labels.push_back(name.is_string() ? name.get<std::string>() : name.dump());
  }
  config.link = config.labels.size() == 1 && !is_set(document, "problem_type")
                    ? Link::none
                    : Keys(document).choice("problem_type", kProblemTypes);
}

Document labels_to_json(const std::vector<std::string>& labels, Link link) {
  Document document = {{"problem_type", kProblemTypes[static_cast<std::size_t>(link)].first}};
  for (std::size_t label = 0; label < labels.size(); ++label)
    document["id2label"][std::to_string(label)] = labels[label];
  return document;
}

}  // namespace covey::models
