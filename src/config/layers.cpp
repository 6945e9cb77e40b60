#include "config/layers.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/wording.h"
#include "covey/ops.h"
#include "data/sample_reader.h"

namespace covey::config {
namespace {

/// Throws for a layer whose result would depend on how much padding the rows of `x` have.
void require_masking(const std::string& type, const Value& x) {
  std::string_view instead;
  if (type == "batch_norm" || type == "group_norm" || type == "instance_norm")
    instead = "layer_norm";
  if (type.starts_with("conv2d")) instead = "conv1d";
  if ((type == "flatten" || type == "reshape") && x.shape()[1] == kAny)
    instead = "masked_average_pool or a recurrent layer";
  if (!instead.empty())
    fail<ArgumentError>("{} would depend on how rows are padded; use {}", type, instead);
}

const std::string* text_at(Item& table, std::string_view key) {
  const Item* item = find(table, key);
  return item != nullptr ? item->as<std::string>() : nullptr;
}

Layer read_layer(Item& item) {
  if (find(item, "type") == nullptr) {
    fail<ArgumentError>(
        "{}: a layer is a table with a \"type\", such as {{ type = \"dense\", units = 10 }}",
        item.origin);
  }
  const std::string* given_name = text_at(item, "name");
  Section section(
      item, given_name != nullptr ? fmt::format("in layer \"{}\"", *given_name) : "in a layer");
  LayerFunction build = read_layer_of_type(section);
  Layer layer{section.text("name", std::nullopt), item.origin, section.text("type", ""),
              std::move(build)};
  section.finish();
  if (layer.name.empty() || layer.name.find_first_of("./") != std::string::npos) {
    section.refuse(*section.optional("name"), "name", "some characters other than . and /");
  }
  return layer;
}

}  // namespace

const Value& Flow::output_of(const std::string& name) const {
  if (!outputs.contains(name))
    fail<ArgumentError>("no layer before it is named \"{}\"; {}", name,
                        suggest(name, keys_of(outputs)));
  return outputs.at(name);
}

Value Layer::operator()(const Scope& outer, const Value& x, Flow& flow) const {
  return at_place(origin, [&] {
    if (!flow.lengths.empty()) require_masking(type, x);
    Value y = build(outer / name, x, flow);
    if (y.shape().rank() != 3) flow.lengths = {};
    return flow.outputs[name] = y;
  });
}

std::vector<Layer> read_layers(Item& layers) {
  if (layers.as<Array>() == nullptr || layers.as<Array>()->empty()) {
    fail<ArgumentError>("{}: expected a list of one layer or more", layers.origin);
  }
  name_layers(layers);
  std::vector<Layer> list;
  std::map<std::string, std::string> origins;
  for (Item& item : *layers.as<Array>()) {
    const Layer& layer = list.emplace_back(read_layer(item));
    if (const auto [first, is_new] = origins.try_emplace(layer.name, layer.origin); !is_new) {
      fail<ArgumentError>("{}: the layer at {} is named \"{}\" already; choose another name",
                          layer.origin, first->second, layer.name);
    }
  }
  return list;
}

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

Value build_layers(const std::vector<Layer>& list, const DataSizes& sizes, const Scope& scope,
                   Value x) {
  Flow flow{scope, sizes};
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
  flow.outputs["input"] = x;
  bool awaits_features = sizes.has_features;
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
}

}  // namespace covey::config
