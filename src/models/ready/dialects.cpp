#include "models/ready/dialects.h"

#include <algorithm>

#include "base/names.h"

namespace covey::models {
namespace {

constexpr Names<std::string_view, 6> kPyTorchEndings = {{{"weight", "weight"},
                                                         {"bias", "bias"},
                                                         {"gamma", "weight"},
                                                         {"beta", "bias"},
                                                         {"moving_mean", "running_mean"},
                                                         {"moving_variance", "running_var"}}};

/// 1 to 3 for VGG's dense layers, and otherwise 0.
int dense_number(const std::string& layer) { return layer.ends_with("_relu") ? layer[2] - '0' : 0; }

/// `convolutions` have come before it.
std::string pytorch_layer(std::string layer, Dialect dialect, int convolutions) {
  if (const int number = dense_number(layer); number > 0) {
    if (dialect == Dialect::torchvision) return fmt::format("classifier.{}", 3 * (number - 1));
    return number == 3 ? "head.fc" : fmt::format("pre_logits.fc{}", number);
  }
  // VGG's are numbered in one sequence with their activations and the poolings.
  if (layer.starts_with("conv") && layer.find('_') != std::string::npos)
    return fmt::format("features.{}", 2 * convolutions + layer[4] - '1');
  std::ranges::replace(layer, '/', '.');
  return layer;
}

/// PyTorch has [out, in, height, width] and [out, in], and flattens with the channels first.
void lay_out_as_pytorch(Origin& origin, int dense, Dialect dialect) {
  const Shape& shape = origin.shape;
  if (shape.rank() < 2) return;
  constexpr std::int64_t kChannels = 512;
  constexpr std::int64_t kSide = 7;
  origin.axes = {2, 3, 1, 0};
  if (shape.rank() == 4) {
    origin.stored_shape = origin.view = {shape[3], shape[2], shape[0], shape[1]};
    return;
  }
  origin.view =
      dense == 1 ? Shape{shape[1], kChannels, kSide, kSide} : Shape{shape[1], shape[0], 1, 1};
  const bool is_convolution = dialect == Dialect::timm && (dense == 1 || dense == 2);
  origin.stored_shape = is_convolution ? origin.view : Shape{shape[1], shape[0]};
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

std::vector<Origin> origins_of(const GraphState& graph, Dialect dialect) {
  std::vector<Origin> origins;
  int convolutions = -1;
  for (const Node* variable : graph.variables()) {
    const std::string& name = variable->label;
    const Shape& shape = variable->outputs[0].shape;
    const std::string layer = name.substr(0, name.rfind('/'));
    const std::string ending = name.substr(layer.size() + 1);
    const int dense = dense_number(layer);
    if (shape.rank() == 4) ++convolutions;
    Origin& origin = origins.emplace_back(Origin{name, shape, name, shape});
    if (dialect == Dialect::tensorlayer) {
      origin.tensor = fmt::format("{}_{}", dense > 0 ? fmt::format("fc{}", dense + 5) : layer,
                                  ending == "weight" ? "W" : "b");
    } else if (dialect != Dialect::covey) {
      origin.tensor = fmt::format("{}.{}", pytorch_layer(layer, dialect, convolutions),
                                  choose(kPyTorchEndings, "variable", ending));
      lay_out_as_pytorch(origin, dense, dialect);
    }
  }
  return origins;
}

}  // namespace covey::models
