#include "sweep/config/layer_keys.h"

namespace covey::config {
namespace {

using InitializerReader = Initializer (*)(Section& section);

template <auto Make>
Initializer read_plain(Section&) {
  return Make();
}

template <auto Make>
Initializer read_normal(Section& section) {
  const double deviation = section.number("deviation", 0.05, kNotNegative);
  return Make(deviation, section.number("mean", 0, kFinite));
}

Initializer read_constant(Section& section) {
  return nn::constant(section.number("value", std::nullopt, kFinite));
}

Initializer read_uniform(Section& section) {
  const double low = section.number("low", -0.05, kFinite);
  return nn::uniform(low, section.number("high", 0.05, {.low = low}));
}

constexpr Names<InitializerReader, 12> kInitializers = {
    {{"glorot_uniform", read_plain<nn::glorot_uniform>},
     {"glorot_normal", read_plain<nn::glorot_normal>},
     {"he_uniform", read_plain<nn::he_uniform>},
     {"he_normal", read_plain<nn::he_normal>},
     {"lecun_uniform", read_plain<nn::lecun_uniform>},
     {"lecun_normal", read_plain<nn::lecun_normal>},
     {"zeros", read_plain<nn::zeros>},
     {"ones", read_plain<nn::ones>},
     {"constant", read_constant},
     {"uniform", read_uniform},
     {"normal", read_normal<nn::normal>},
     {"truncated_normal", read_normal<nn::truncated_normal>}}};

}  // namespace

Initializer read_initializer(Section& layer, const std::string& key, const std::string& fallback) {
  Section section = Section::typed(layer.with_default(key, {fallback}), "in " + key);
  Initializer initializer = section.choice("type", kInitializers, fallback)(section);
  section.finish();
  return initializer;
}

Activation read_activation(Section& layer, const std::string& fallback) {
  if (const Item* given = layer.optional("activation");
      given != nullptr && layer.text_of(*given, "activation") == "softmax") {
    fail<ArgumentError>(
        "{}: leave the softmax out: the loss applies it, and predict gives probabilities",
        given->origin);
  }
  return layer.choice("activation", nn::kActivations, fallback);
}

std::int64_t read_width(Section& layer, std::string_view key, const DataSizes& sizes) {
  const Item* item = layer.optional(key);
  if (item == nullptr || item->as<std::string>() == nullptr)
    return layer.integer(key, std::nullopt, kCount);
  if (*item->as<std::string>() != "outputs")
    layer.refuse(*item, key, "a whole number or \"outputs\"");
  return at_place(item->origin, sizes.outputs);
}

}  // namespace covey::config
