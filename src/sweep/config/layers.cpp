#include "sweep/config/layers.h"

#include <algorithm>
#include <map>
#include <set>

#include "covey/ops.h"
#include "data/sample_reader.h"
#include "sweep/config/layer_keys.h"

namespace covey::config {
namespace {

/// Throws for a layer whose result would depend on how much padding the rows of `x` have.
void require_masking(const std::string& type, const Value& x) {
  std::string_view instead;
  if (type == "batch_norm") instead = "layer_norm";
  if (type.starts_with("conv2d")) instead = "conv1d";
  if ((type == "flatten" || type == "reshape") && x.shape()[1] == kAny)
    instead = "masked_average_pool or a recurrent layer";
  if (!instead.empty())
    fail<ArgumentError>("{} would depend on how rows are padded; use {}", type, instead);
}

struct Layer {
  std::string name;
  std::string origin;
  std::string type;
  LayerFunction build;

  Value operator()(const Scope& outer, const Value& x, Flow& flow) const {
    return at_place(origin, [&] {
      if (!flow.lengths.empty()) require_masking(type, x);
      Value y = build(outer / name, x, flow);
      if (y.shape().rank() != 3) flow.lengths = {};
      return y;
    });
  }
};

std::vector<Layer> read_list(Item& layers, const DataSizes& sizes);

LayerFunction read_dense(Section& layer, const DataSizes& sizes) {
  nn::DenseOptions options{.units = read_width(layer, "units", sizes)};
  read_weights(layer, options);
  return with_options<nn::dense>(options);
}

template <auto Layer>
LayerFunction read_bare(Section&, const DataSizes&) {
  return with_options<Layer>();
}

template <auto Layer>
LayerFunction read_with_lengths(Section&, const DataSizes&) {
  return
      [](const Scope& scope, const Value& x, Flow& flow) { return Layer(scope, x, flow.lengths); };
}

template <auto OfImages, auto OfSteps>
LayerFunction read_global_pooling(Section&, const DataSizes&) {
  return [](const Scope& scope, const Value& x, Flow& flow) {
    return x.shape().rank() == 3 ? OfSteps(scope, x, flow.lengths) : OfImages(scope, x);
  };
}

LayerFunction read_layer_norm(Section& layer, const DataSizes&) {
  return with_options<nn::layer_norm>(
      nn::LayerNormOptions{layer.number("epsilon", nn::LayerNormOptions().epsilon, kPositive)});
}

LayerFunction read_activation_layer(Section& layer, const DataSizes&) {
  layer.required("activation");
  return with_options<nn::activation>(read_activation(layer));
}

LayerFunction read_reshape(Section& layer, const DataSizes&) {
  std::vector<std::int64_t> axes;
  if (Item* shape = layer.required("shape")) {
    for (const Item& size : layer.array_of(*shape, "shape"))
      axes.push_back(layer.integer_of(size, "shape", {kAny, kCount.high}));
  }
  return with_options<nn::reshape>(at_place(layer.origin(), [&] { return Shape(axes); }));
}

LayerFunction read_batch_norm(Section& layer, const DataSizes&) {
  const nn::BatchNormOptions usual;
  return with_options<nn::batch_norm>(nn::BatchNormOptions{
      layer.number("decay", usual.decay, kZeroToOne),
      layer.number("epsilon", usual.epsilon, kPositive), read_activation(layer)});
}

LayerFunction read_dropout(Section& layer, const DataSizes&) {
  return with_options<nn::dropout>(
      nn::DropoutOptions{layer.number("rate", nn::DropoutOptions().rate, kZeroToBelowOne)});
}

LayerFunction read_noise(Section& layer, const DataSizes&) {
  return with_options<nn::gaussian_noise>(nn::GaussianNoiseOptions{
      layer.number("deviation", nn::GaussianNoiseOptions().deviation, kNotNegative)});
}

LayerFunction read_residual(Section& layer, const DataSizes& sizes) {
  Item* layers = layer.required("layers");
  const std::vector<Layer> body =
      layers != nullptr ? read_list(*layers, sizes) : std::vector<Layer>();
  std::vector<Layer> shortcut;
  if (Item* item = layer.optional("shortcut")) shortcut = read_list(*item, sizes);
  const Activation activation = read_activation(layer);
  return [=](const Scope& scope, const Value& x, Flow& flow) {
    const auto run = [](const std::vector<Layer>& list, Flow& own) {
      return [&](const Scope& inner, Value value) {
        for (const Layer& each : list) value = each(inner, value, own);
        return value;
      };
    };
    Flow aside = flow;
    return nn::residual(scope, x, run(body, flow), {run(shortcut, aside), activation});
  };
}

constexpr Names<LayerReader, 27> kLayers = {
    {{"dense", read_dense},
     {"conv2d", read_conv2d},
     {"conv2d_transpose", read_conv2d_transpose},
     {"max_pool", read_max_pool},
     {"average_pool", read_average_pool},
     {"global_max_pool", read_global_pooling<nn::global_max_pool, nn::masked_max_pool>},
     {"global_average_pool", read_global_pooling<nn::global_average_pool, nn::masked_average_pool>},
     {"flatten", read_bare<nn::flatten>},
     {"reshape", read_reshape},
     {"activation", read_activation_layer},
     {"batch_norm", read_batch_norm},
     {"dropout", read_dropout},
     {"gaussian_noise", read_noise},
     {"residual", read_residual},
     {"layer_norm", read_layer_norm},
     {"embedding", read_embedding},
     {"mask_zero", read_mask_zero},
     {"tied_dense", read_tied_dense},
     {"rnn", read_rnn},
     {"lstm", read_lstm},
     {"gru", read_gru},
     {"conv1d", read_conv1d},
     {"masked_average_pool", read_with_lengths<nn::masked_average_pool>},
     {"masked_max_pool", read_with_lengths<nn::masked_max_pool>},
     {"positional_encoding", read_with_lengths<nn::positional_encoding>},
     {"attention", read_attention},
     {"transformer", read_transformer}}};

const std::string* text_at(Item& table, std::string_view key) {
  const Item* item = find(table, key);
  return item != nullptr ? item->as<std::string>() : nullptr;
}

Layer read_layer(Item& item, const DataSizes& sizes) {
  if (find(item, "type") == nullptr) {
    fail<ArgumentError>(
        "{}: a layer is a table with a \"type\", such as {{ type = \"dense\", units = 10 }}",
        item.origin);
  }
  const std::string* given_name = text_at(item, "name");
  Section section(
      item, given_name != nullptr ? fmt::format("in layer \"{}\"", *given_name) : "in a layer");
  const LayerReader read = section.choice("type", kLayers, "");
  Layer layer{section.text("name", std::nullopt), item.origin, section.text("type", ""),
              read(section, sizes)};
  section.finish();
  if (layer.name.empty() || layer.name.find_first_of("./") != std::string::npos) {
    section.refuse(*section.optional("name"), "name", "some characters other than . and /");
  }
  return layer;
}

std::vector<Layer> read_list(Item& layers, const DataSizes& sizes) {
  if (layers.as<Array>() == nullptr || layers.as<Array>()->empty()) {
    fail<ArgumentError>("{}: expected a list of one layer or more", layers.origin);
  }
  name_layers(layers);
  std::vector<Layer> list;
  std::map<std::string, std::string> origins;
  for (Item& item : *layers.as<Array>()) {
    const Layer& layer = list.emplace_back(read_layer(item, sizes));
    if (const auto [first, is_new] = origins.try_emplace(layer.name, layer.origin); !is_new) {
      fail<ArgumentError>("{}: the layer at {} is named \"{}\" already; choose another name",
                          layer.origin, first->second, layer.name);
    }
  }
  return list;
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

bool masks_zero(Item& layers) {
  Item& first = layers.as<Array>()->front();
  const Item* given = find(first, "mask_zero");
  const auto gives_steps = [](Item& layer) {
    const Item* all_steps = find(layer, "all_steps");
    return !text_at(layer, "type")->ends_with("_pool") &&
           (all_steps == nullptr || *all_steps->as<bool>());
  };
  const bool masks = given != nullptr ? *given->as<bool>() : *text_at(first, "type") == "mask_zero";
  return masks && std::ranges::all_of(*layers.as<Array>(), [&](Item& layer) {
           return gives_steps(layer) && *text_at(layer, "type") != "flatten";
         });
}

ModelFunction read_layers(Item& layers, const DataSizes& sizes) {
  return [list = read_list(layers, sizes), has_features = sizes.has_features](const Scope& scope,
                                                                              Value x) {
    Flow flow{scope};
    if (x.dtype() == DType::f32 && x.shape().rank() == 3 && x.shape()[1] == kAny)
      flow.lengths = sequence_length(x);
    if (list[0].type != "embedding") {
      if (x.dtype() == DType::i32 && !x.shape().slice(1).is_known()) {
        fail<ArgumentError>(
            R"({}: text needs an embedding first, such as {{ type = "embedding", units = 64 }})",
            list[0].origin);
      }
      x = cast(x, DType::f32);
    }
    bool awaits_features = has_features;
    for (const Layer& layer : list) {
      if (awaits_features && x.dtype() == DType::f32 && x.shape().rank() == 2) {
        x = concat({x, scope.field(data::kFeaturesField)}, 1);
        awaits_features = false;
      }
      x = layer(scope, x, flow);
    }
    if (awaits_features && x.shape().rank() == 2) {
      fail<ArgumentError>(
          "{}: the columns beside the text or the pictures join after this layer, so a dense layer "
          "must follow",
          list.back().origin);
    }
    return x;
  };
}

}  // namespace covey::config
