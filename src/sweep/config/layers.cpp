#include "sweep/config/layers.h"

#include <map>
#include <set>

#include "covey/ops.h"
#include "nn/layer.h"
#include "sweep/config/section.h"

namespace covey::config {
namespace {

using Outputs = std::function<std::int64_t()>;
using LayerReader = ModelFunction (*)(Section& layer, const Outputs& outputs);
using InitializerReader = Initializer (*)(Section& section);

template <auto Layer, class... Options>
ModelFunction with_options(const Options&... options) {
  return [=](const Scope& scope, const Value& x) { return Layer(scope, x, options...); };
}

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

Initializer read_initializer(Section& layer, const std::string& key, const std::string& fallback) {
  Section section = Section::typed(layer.with_default(key, {fallback}), "in " + key);
  Initializer initializer = section.choice("type", kInitializers, fallback)(section);
  section.finish();
  return initializer;
}

Activation read_activation(Section& layer) {
  if (const Item* given = layer.optional("activation");
      given != nullptr && layer.text_of(*given, "activation") == "softmax") {
    fail<ArgumentError>(
        "{}: leave the softmax out: the loss applies it, and predict gives probabilities",
        given->origin);
  }
  return layer.choice("activation", nn::kActivations, "none");
}

/// The options that dense layers and convolutions share.
template <class Options>
void read_weights(Section& layer, Options& options) {
  options.activation = read_activation(layer);
  options.bias = layer.flag("bias", std::get<bool>(options.bias));
  options.weight_initializer = read_initializer(layer, "weight_initializer", "glorot_uniform");
  options.bias_initializer = read_initializer(layer, "bias_initializer", "zeros");
}

std::int64_t read_width(Section& layer, std::string_view key, const Outputs& outputs) {
  const Item* item = layer.optional(key);
  if (item == nullptr || item->as<std::string>() == nullptr)
    return layer.integer(key, std::nullopt, kCount);
  if (*item->as<std::string>() != "outputs")
    layer.refuse(*item, key, "a whole number or \"outputs\"");
  return at_place(item->origin, outputs);
}

Size2d read_size(Section& layer, std::string_view key, Item fallback, const Bounds& bounds) {
  const Item& item = layer.with_default(key, std::move(fallback));
  const auto* pair = item.as<Array>();
  if (pair == nullptr) return layer.integer_of(item, key, bounds);
  if (pair->size() != 2) layer.refuse(item, key, "a number or [height, width]");
  return {layer.integer_of((*pair)[0], key, bounds), layer.integer_of((*pair)[1], key, bounds)};
}

Padding read_padding(Section& layer, const std::string& fallback) {
  const Item& item = layer.with_default("padding", {fallback});
  if (item.as<std::string>() != nullptr) return layer.choice("padding", nn::kPaddings, fallback);
  const Array cells = item.as<Array>() != nullptr ? *item.as<Array>() : Array{item, item};
  const auto cell = [&](std::size_t index) {
    return layer.integer_of(cells[index], "padding", kCountOrZero);
  };
  if (cells.size() == 2) return {cell(0), cell(1)};
  if (cells.size() == 4) return {cell(0), cell(1), cell(2), cell(3)};
  layer.refuse(item, "padding",
               R"("same", "valid", a number, [height, width] or [top, bottom, left, right])");
}

ModelFunction read_dense(Section& layer, const Outputs& outputs) {
  nn::DenseOptions options{.units = read_width(layer, "units", outputs)};
  read_weights(layer, options);
  return with_options<nn::dense>(options);
}

template <bool Transposed>
ModelFunction read_convolution(Section& layer, const Outputs& outputs) {
  nn::Conv2dOptions options{.filters = read_width(layer, "filters", outputs)};
  options.kernel = read_size(layer, "kernel", {options.kernel.height}, kCount);
  options.stride = read_size(layer, "stride", {options.stride.height}, kCount);
  options.padding = read_padding(layer, "same");
  options.dilation = read_size(layer, "dilation", {options.dilation.height}, kCount);
  options.groups = layer.integer("groups", options.groups, kCount);
  if (Transposed)
    options.output_padding =
        read_size(layer, "output_padding", {options.output_padding.height}, kCountOrZero);
  read_weights(layer, options);
  return [options](const Scope& scope, const Value& x) {
    const Value images = x.shape().rank() == 3 ? expand_dims(x, -1) : x;
    return (Transposed ? nn::conv2d_transpose : nn::conv2d)(scope, images, options);
  };
}

template <auto Layer>
ModelFunction read_pooling(Section& layer, const Outputs&) {
  PoolingOptions options;
  options.kernel = read_size(layer, "kernel", {options.kernel.height}, kCount);
  options.stride = read_size(layer, "stride", *layer.optional("kernel"), kCount);
  options.padding = read_padding(layer, "valid");
  return with_options<Layer>(options);
}

template <auto Layer>
ModelFunction read_bare(Section&, const Outputs&) {
  return with_options<Layer>();
}

ModelFunction read_activation_layer(Section& layer, const Outputs&) {
  layer.required("activation");
  return with_options<nn::activation>(read_activation(layer));
}

ModelFunction read_reshape(Section& layer, const Outputs&) {
  std::vector<std::int64_t> sizes;
  if (Item* shape = layer.required("shape")) {
    for (const Item& size : layer.array_of(*shape, "shape"))
      sizes.push_back(layer.integer_of(size, "shape", {kAny, kCount.high}));
  }
  return with_options<nn::reshape>(at_place(layer.origin(), [&] { return Shape(sizes); }));
}

ModelFunction read_batch_norm(Section& layer, const Outputs&) {
  const nn::BatchNormOptions usual;
  return with_options<nn::batch_norm>(nn::BatchNormOptions{
      layer.number("decay", usual.decay, kZeroToOne),
      layer.number("epsilon", usual.epsilon, kPositive), read_activation(layer)});
}

ModelFunction read_dropout(Section& layer, const Outputs&) {
  return with_options<nn::dropout>(
      nn::DropoutOptions{layer.number("rate", nn::DropoutOptions().rate, kZeroToBelowOne)});
}

ModelFunction read_noise(Section& layer, const Outputs&) {
  return with_options<nn::gaussian_noise>(nn::GaussianNoiseOptions{
      layer.number("deviation", nn::GaussianNoiseOptions().deviation, kNotNegative)});
}

ModelFunction read_residual(Section& layer, const Outputs& outputs) {
  Item* layers = layer.required("layers");
  const ModelFunction body = layers != nullptr ? read_layers(*layers, outputs) : nullptr;
  nn::ResidualOptions options;
  if (Item* shortcut = layer.optional("shortcut"))
    options.shortcut = read_layers(*shortcut, outputs);
  options.activation = read_activation(layer);
  return with_options<nn::residual>(body, options);
}

constexpr Names<LayerReader, 14> kLayers = {
    {{"dense", read_dense},
     {"conv2d", read_convolution<false>},
     {"conv2d_transpose", read_convolution<true>},
     {"max_pool", read_pooling<nn::max_pool>},
     {"average_pool", read_pooling<nn::average_pool>},
     {"global_max_pool", read_bare<nn::global_max_pool>},
     {"global_average_pool", read_bare<nn::global_average_pool>},
     {"flatten", read_bare<nn::flatten>},
     {"reshape", read_reshape},
     {"activation", read_activation_layer},
     {"batch_norm", read_batch_norm},
     {"dropout", read_dropout},
     {"gaussian_noise", read_noise},
     {"residual", read_residual}}};

const std::string* text_at(Item& table, std::string_view key) {
  const Item* item = find(table, key);
  return item != nullptr ? item->as<std::string>() : nullptr;
}

struct Layer {
  std::string name;
  std::string origin;
  ModelFunction build;
};

Layer read_layer(Item& item, const Outputs& outputs) {
  if (find(item, "type") == nullptr) {
    fail<ArgumentError>(
        "{}: a layer is a table with a \"type\", such as {{ type = \"dense\", units = 10 }}",
        item.origin);
  }
  const std::string* given_name = text_at(item, "name");
  Section section(
      item, given_name != nullptr ? fmt::format("in layer \"{}\"", *given_name) : "in a layer");
  const LayerReader read = section.choice("type", kLayers, "");
  Layer layer{section.text("name", std::nullopt), item.origin, read(section, outputs)};
  section.finish();
  if (layer.name.empty() || layer.name.find_first_of("./") != std::string::npos) {
    section.refuse(*section.optional("name"), "name", "some characters other than . and /");
  }
  return layer;
}

}  // namespace

void name_layers(Item& layers) {
  if (layers.as<Array>() == nullptr) return;
  std::set<std::string> taken;
  for (Item& layer : *layers.as<Array>()) {
    if (const std::string* name = text_at(layer, "name")) taken.insert(*name);
  }
  std::map<std::string, int> counts;
  for (Item& layer : *layers.as<Array>()) {
    for (const char* key : {"layers", "shortcut"}) {
      if (Item* inner = find(layer, key)) name_layers(*inner);
    }
    const std::string* type = text_at(layer, "type");
    if (type == nullptr || find(layer, "name") != nullptr) continue;
    std::string name;
    while (name.empty() || taken.contains(name))
      name = fmt::format("{}_{}", *type, counts[*type]++);
    put(layer, "name", {name, layer.origin});
  }
}

ModelFunction read_layers(Item& layers, const Outputs& outputs) {
  if (layers.as<Array>() == nullptr || layers.as<Array>()->empty()) {
    fail<ArgumentError>("{}: expected a list of one layer or more", layers.origin);
  }
  name_layers(layers);
  std::vector<Layer> sequence;
  std::map<std::string, std::string> origins;
  for (Item& item : *layers.as<Array>()) {
    const Layer& layer = sequence.emplace_back(read_layer(item, outputs));
    if (const auto [first, is_new] = origins.try_emplace(layer.name, layer.origin); !is_new) {
      fail<ArgumentError>("{}: the layer at {} is named \"{}\" already; choose another name",
                          layer.origin, first->second, layer.name);
    }
  }
  return [sequence](const Scope& scope, Value x) {
    for (const Layer& layer : sequence)
      x = at_place(layer.origin, [&] { return layer.build(scope / layer.name, x); });
    return x;
  };
}

}  // namespace covey::config
