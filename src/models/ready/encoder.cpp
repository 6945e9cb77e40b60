#include "models/ready/encoder.h"

#include <numbers>

#include "covey/array_ops.h"
#include "covey/nn/sequence_layers.h"
#include "data/sample_reader.h"
#include "graph/ops/internal_ops.h"
#include "models/ready/network.h"
#include "nn/attention.h"
#include "nn/lora.h"

namespace covey::models {
namespace {

Value gelu_by_tanh(const Value& x) {
  return x * 0.5 * (tanh((x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)) + 1);
}

class Encoder {
 public:
  Encoder(const EncoderConfig& config, const EncoderOptions& options)
      : config_(config), options_(options), is_for_images_(config.family->takes_images()) {}

  void describe(Network& network, Value x) {
    const auto add = [&](const std::string& path, std::string_view kind,
                         Value (Encoder::*build)(const Scope&, const Value&),
                         bool is_head = false) {
      x = network.add(path, x, [&](const Scope& given, const Value& input) {
        const Scope scope = options_.freezes_body && !is_head ? given.frozen() : given;
        const auto built = [&] { return (this->*build)(scope, input); };
        return kind.empty() ? built() : nn::layer(scope, kind, built);
      });
    };
    add("embeddings", "embeddings", is_for_images_ ? &Encoder::embed_images : &Encoder::embed_text);
    for (std::int64_t layer = 0; layer < config_.layers; ++layer)
      add(fmt::format("layer{}", layer), "transformer", &Encoder::block);
    if (is_for_images_) add("norm", "", &Encoder::norm);
    add(kPool, "pool", &Encoder::pool, options_.has_new_pooler);
    if (options_.classes == 0) return;
    if (config_.design() == Design::distilbert || config_.design() == Design::roberta)
      add("pre_classifier", "", &Encoder::pre_classify, true);
    add(kClassifier, "", &Encoder::classify, true);
  }

 private:
  Value dense(const Scope& scope, const Value& x, std::int64_t units,
              Activation activation = Activation::none) const {
    return nn::dense(scope, x, {units, activation, true, nn::normal(config_.deviation)});
  }

  Value norm(const Scope& scope, const Value& x) {
    return nn::layer_norm(scope, x, {config_.epsilon});
  }

  Value dropped(const Scope& scope, const Value& x, double rate) const {
    return has_learnt_ && rate > 0 ? nn::dropout(scope, x, {rate}) : x;
  }

  Value embed_text(const Scope& scope, const Value& ids) {
    if (ids.dtype() != DType::i32 || ids.shape().rank() != 2) {
      fail<ShapeError>(
          "{} takes the i32 ids of texts, but was given {} {}; name a table's column as text",
          config_.model_type, ids.dtype(), ids.shape());
    }
    has_learnt_ = !scope.is_frozen();
    lengths_ = sequence_length(ids);
    const Value is_real = sequence_mask(lengths_, ids);
    Value places = select(is_real, positions(ids), 0);
    std::int64_t first_place = 0;
    if (config_.design() == Design::roberta) {
      const auto pad_id = static_cast<double>(config_.pad_id);
      const Value counts = cast(logical_and(is_real, not_equal(ids, pad_id)), DType::i32);
      places = cumsum(counts, 1) * counts + pad_id;
      first_place = config_.pad_id + 1;
    }
    Value total = nn::embedding(scope / "words", ids, {config_.words, config_.width});
    const auto add_rows = [&](const char* name, std::int64_t size, const auto& look_up) {
      total =
          total + nn::layer(scope / name, "embedding", [&] {
            return look_up((scope / name).variable("weight", {size, config_.width}, nn::uniform()));
          });
    };
    if (config_.types > 0) {
      const Value first = scope.graph().constant(Tensor(DType::i32, Shape()));
      add_rows("types", config_.types,
               [&](const Value& table) { return gather_in_range(table, first, 0); });
    }
    add_rows("positions", config_.positions,
             [&](const Value& table) { return gather_places(table, places, first_place); });
    total = norm(scope / "norm", total);
    return zero_padding(dropped(scope / "dropout", total, config_.dropout), lengths_);
  }

  Value embed_images(const Scope& scope, const Value& images) {
    has_learnt_ = !scope.is_frozen();
    const std::int64_t width = config_.width;
    const Value patches = nn::conv2d(
        scope / "patches", images,
        {.filters = width, .kernel = config_.patch, .stride = config_.patch, .padding = 0});
    const Size2d grid(patches.shape()[1], patches.shape()[2]);
    if (grid.height == kAny || grid.width == kAny)
      fail<ShapeError>("needs images of one size, but was given {}", images.shape());
    const Size2d own(config_.image.height / config_.patch.height,
                     config_.image.width / config_.patch.width);
    const Value token = scope.variable("class_token", {1, 1, width}, nn::zeros());
    Value places = scope.variable("positions", {1, 1 + own.height * own.width, width}, nn::zeros());
    const Shape steps{grid.height * grid.width, width};
    if (grid.height != own.height || grid.width != own.width) {
      const Value plane = reshape(slice(places, 1, 1), Shape{1, own.height, own.width, width});
      const Value resized = resize(plane, grid.height, grid.width, {Interpolation::bicubic});
      places = concat({slice(places, 1, 0, 1), reshape(resized, Shape{1}.joined(steps))}, 1);
    }
    const Value tokens = reshape_samples(patches, steps);
    const Value total = concat({broadcast_like(token, slice(tokens, 1, 0, 1)), tokens}, 1) + places;
    return dropped(scope / "dropout", total, config_.dropout);
  }

  /// Adds `body` to `x`, with a norm before it for images, and after the sum for text.
  Value residual(const Scope& scope, const std::string& name, const Value& x, double rate,
                 const std::function<Value(const Value&)>& body) {
    const Scope normed = scope / (name + "_norm");
    Value change =
        dropped(scope / (name + "_dropout"), body(is_for_images_ ? norm(normed, x) : x), rate);
    if (config_.design() == Design::dinov2)
      change = nn::feature_scale(scope / (name + "_scale"), change);
    return is_for_images_ ? x + change : norm(normed, x + change);
  }

  Value block(const Scope& scope, const Value& x) {
    has_learnt_ = has_learnt_ || !scope.is_frozen();
    for (const char* name : {"attention/query", "attention/key", "attention/value",
                             "attention/output", "hidden", "output"})
      has_learnt_ = has_learnt_ || nn::trains_an_adapter(scope / name);
    const Design design = config_.design();
    const Value attended = residual(
        scope, "attention", x, design == Design::distilbert ? 0 : config_.dropout,
        [&](const Value& steps) {
          const Scope own = scope / "attention";
          return nn::layer(own, "attention", [&] {
            const nn::AttentionOptions how{config_.heads, false,
                                           has_learnt_ ? config_.attention_dropout : 0, lengths_};
            return dense(own / "output",
                         nn::mix_by_attention(own, steps, how, config_.has_attention_bias),
                         config_.width);
          });
        });
    const Value result = residual(
        scope, "dense", attended, design == Design::dinov2 ? 0 : config_.dropout,
        [&](const Value& steps) {
          const Value hidden = dense(scope / "hidden", steps, config_.units, config_.activation);
          return dense(scope / "output",
                       config_.activation == Activation::none ? gelu_by_tanh(hidden) : hidden,
                       config_.width);
        });
    return zero_padding(result, lengths_);
  }

  Value pooled(const Value& x, Pooling::Mode mode) const {
    using enum Pooling::Mode;
    if (mode == first) return squeeze(slice(x, 1, 0, 1), 1);
    if (mode == mean_of_rest) return covey::mean(slice(x, 1, 1), {1});
    if (mode == max) return covey::max(fill_padding(x, lengths_, -1e9), {1});
    const Value count = lengths_.empty() ? element_count(x, {1})
                                         : maximum(expand_dims(cast(lengths_, DType::f32), 1), 1);
    return sum(x, {1}) / (mode == mean ? count : sqrt(count));
  }

  Value pool(const Scope& scope, const Value& x) {
    Pooling pooling = options_.classes > 0 ? Pooling{.has_dense = config_.design() == Design::bert}
                                           : options_.pooling;
    if (options_.classes > 0 && config_.design() == Design::dinov2)
      pooling.modes.push_back(Pooling::Mode::mean_of_rest);
    std::vector<Value> parts;
    for (const Pooling::Mode mode : pooling.modes) parts.push_back(pooled(x, mode));
    Value result = parts.size() == 1 ? parts[0] : concat(parts, 1);
    if (pooling.has_dense) result = dense(scope / "dense", result, config_.width, Activation::tanh);
    if (!pooling.normalizes) return result;
    return result / maximum(root_of_squares(sum(square(result), {1}, true)), 1e-12);
  }

  Value pre_classify(const Scope& scope, const Value& x) {
    has_learnt_ = has_learnt_ || !scope.is_frozen();
    if (config_.design() == Design::distilbert)
      return dense(scope, x, config_.width, Activation::relu);
    return dense(scope, dropped(scope / "dropout", x, config_.head_dropout), config_.width,
                 Activation::tanh);
  }

  Value classify(const Scope& scope, const Value& x) {
    has_learnt_ = has_learnt_ || !scope.is_frozen();
    const Value kept = dropped(scope / "dropout", x, config_.head_dropout);
    return dense(
        scope,
        options_.joins_features ? concat({kept, scope.field(data::kFeaturesField)}, 1) : kept,
        options_.classes);
  }

  const EncoderConfig& config_;
  const EncoderOptions& options_;
  bool is_for_images_;
  /// Empty for images.
  Value lengths_;
  /// Whether any layer so far is trained.
  bool has_learnt_ = false;
};

}  // namespace

Value encoder(const Scope& scope, const Value& x, const EncoderConfig& config,
              const EncoderOptions& options) {
  return build_until(scope, options.end_with,
                     [&](Network& network) { Encoder(config, options).describe(network, x); });
}

Value encoder_input(const Graph& graph, const EncoderConfig& config) {
  if (!config.family->takes_images()) return graph.input("x", DType::i32, {kAny, kAny});
  return graph.input("x", DType::f32,
                     {kAny, config.image.height, config.image.width, config.channels});
}

}  // namespace covey::models
