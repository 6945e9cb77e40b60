#include "models/ready/dialects.h"

#include <algorithm>
#include <array>

namespace covey::models {
namespace {

constexpr auto kResNetNames =
    std::to_array<NameRule>({{"conv1", "conv1"},
                             {"bn1", "bn1"},
                             {"layer#/#/conv#", "layer#.#.conv#"},
                             {"layer#/#/bn#", "layer#.#.bn#"},
                             {"layer#/#/downsample/#", "layer#.#.downsample.#"},
                             {"fc", "fc"}});

// PyTorch numbers VGG's convolutions in one sequence with their activations and the poolings.
constexpr auto kVgg16Names = std::to_array<NameRule>({{"conv1_1", "features.0"},
                                                      {"conv1_2", "features.2"},
                                                      {"conv2_1", "features.5"},
                                                      {"conv2_2", "features.7"},
                                                      {"conv3_1", "features.10"},
                                                      {"conv3_2", "features.12"},
                                                      {"conv3_3", "features.14"},
                                                      {"conv4_1", "features.17"},
                                                      {"conv4_2", "features.19"},
                                                      {"conv4_3", "features.21"},
                                                      {"conv5_1", "features.24"},
                                                      {"conv5_2", "features.26"},
                                                      {"conv5_3", "features.28"}});
/// Where they differ from those of VGG16.
constexpr auto kVgg19Names = std::to_array<NameRule>({{"conv3_4", "features.16"},
                                                      {"conv4_1", "features.19"},
                                                      {"conv4_2", "features.21"},
                                                      {"conv4_3", "features.23"},
                                                      {"conv4_4", "features.25"},
                                                      {"conv5_1", "features.28"},
                                                      {"conv5_2", "features.30"},
                                                      {"conv5_3", "features.32"},
                                                      {"conv5_4", "features.34"}});

// VGG's dense layers.
constexpr auto kTimmNames =
    std::to_array<NameRule>({{"fc3_relu", "head.fc"}, {"fc#_relu", "pre_logits.fc#"}});
constexpr auto kTorchvisionNames = std::to_array<NameRule>(
    {{"fc1_relu", "classifier.0"}, {"fc2_relu", "classifier.3"}, {"fc3_relu", "classifier.6"}});
constexpr auto kTensorLayerNames =
    std::to_array<NameRule>({{"fc1_relu", "fc6"}, {"fc2_relu", "fc7"}, {"fc3_relu", "fc8"}});

std::vector<NameRule> pytorch_names(std::string_view architecture, Dialect dialect) {
  if (!architecture.starts_with("vgg")) return {kResNetNames.begin(), kResNetNames.end()};
  std::vector<NameRule> rules;
  const auto append = [&](NameTable table) {
    rules.insert(rules.end(), table.begin(), table.end());
  };
  if (architecture == "vgg19") append(kVgg19Names);
  append(kVgg16Names);
  append(dialect == Dialect::timm ? NameTable(kTimmNames) : kTorchvisionNames);
  return rules;
}

/// PyTorch flattens with the channels first, and timm keeps two dense layers as convolutions.
void lay_out_vgg_dense(Origin& origin, Dialect dialect) {
  const bool is_first = origin.variable == "fc1_relu/weight";
  if (!is_first && origin.variable != "fc2_relu/weight") return;
  const std::int64_t side = is_first ? 7 : 1;
  origin.axes = {2, 3, 1, 0};
  origin.view = {origin.shape[1], origin.shape[0] / (side * side), side, side};
  if (dialect == Dialect::timm) origin.stored_shape = origin.view;
}

}  // namespace

Dialect dialect_of(const NamedTensors& tensors) {
  const auto any_name = [&](const auto& holds) {
    return std::ranges::any_of(tensors, [&](const auto& entry) { return holds(entry.first); });
  };
  if (any_name([](const std::string& name) { return name.ends_with("_W"); }))
    return Dialect::tensorlayer;
  if (any_name([](const std::string& name) { return name.ends_with("/weight"); }))
    return Dialect::covey;
  return any_name([](const std::string& name) { return name.starts_with("classifier."); })
             ? Dialect::torchvision
             : Dialect::timm;
}

std::vector<Origin> origins_of(const GraphState& graph, std::string_view architecture,
                               Dialect dialect) {
  const std::vector<NameRule> names = pytorch_names(architecture, dialect);
  std::vector<Origin> origins;
  for (const Node* variable : graph.variables()) {
    const std::string& name = variable->label;
    const Shape& shape = variable->outputs[0].shape;
    Origin& origin = origins.emplace_back(Origin{name, shape, name, shape});
    if (dialect == Dialect::tensorlayer) {
      origin.tensor = stored_name(kTensorLayerNames, layer_of(name)).value_or(layer_of(name)) +
                      (name.ends_with("/weight") ? "_W" : "_b");
    } else if (dialect != Dialect::covey) {
      origin = pytorch_origin(graph, *variable, names).value_or(origin);
      lay_out_vgg_dense(origin, dialect);
    }
  }
  return origins;
}

}  // namespace covey::models
