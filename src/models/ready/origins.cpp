#include "models/ready/origins.h"

#include <algorithm>

#include "base/names.h"
#include "runtime/evaluator.h"

namespace covey::models {
namespace {

constexpr Names<std::string_view, 8> kPyTorchEndings = {{{"weight", "weight"},
                                                         {"bias", "bias"},
                                                         {"gamma", "weight"},
                                                         {"beta", "bias"},
                                                         {"moving_mean", "running_mean"},
                                                         {"moving_variance", "running_var"},
                                                         {kLoraDown, "lora_A.weight"},
                                                         {kLoraUp, "lora_B.weight"}}};

/// Those in the places of the "#" of `pattern`, if `name` fits it.
std::optional<std::vector<std::string_view>> numbers_in(std::string_view name,
                                                        std::string_view pattern) {
  std::vector<std::string_view> numbers;
  for (const char mark : pattern) {
    const std::string_view digits = name.substr(0, name.find_first_not_of("0123456789"));
    if (mark == '#' ? digits.empty() : !name.starts_with(mark)) return std::nullopt;
    if (mark == '#') numbers.push_back(digits);
    name.remove_prefix(mark == '#' ? digits.size() : 1);
  }
  return name.empty() ? std::optional(numbers) : std::nullopt;
}

bool is_embedding(const std::vector<detail::LayerRecord>& layers, const std::string& path) {
  return std::ranges::any_of(layers, [&](const detail::LayerRecord& layer) {
    return layer.kind == "embedding" && layer.path == path;
  });
}

}  // namespace

std::optional<std::string> stored_name(NameTable table, std::string_view own) {
  for (const NameRule& rule : table) {
    const auto numbers = numbers_in(own, rule.own);
    if (!numbers) continue;
    std::string name(rule.stored);
    for (const std::string_view number : *numbers) name.replace(name.find('#'), 1, number);
    return name;
  }
  return std::nullopt;
}

Tensor Origin::from(const Tensor& stored) const {
  return axes.empty() ? stored.to(DType::f32).clone()
                      : Evaluator().transposed(stored.reshape(view), axes).reshape(shape);
}

std::optional<std::string> Origin::misfit(const Tensor& stored) const {
  if (stored.shape() == stored_shape) return std::nullopt;
  return fmt::format("{} has shape {}, not {}", tensor, stored.shape(), stored_shape);
}

std::optional<Origin> pytorch_origin(const GraphState& graph, const Node& variable,
                                     NameTable table) {
  const std::string& name = variable.label;
  const Shape& shape = variable.outputs[0].shape;
  if (const auto whole = stored_name(table, name)) return Origin{name, shape, *whole, shape};
  const std::string layer = layer_of(name);
  const auto stored = stored_name(table, layer);
  if (!stored) return std::nullopt;
  Origin origin{name, shape,
                fmt::format("{}.{}", *stored,
                            choose(kPyTorchEndings, "variable", name.substr(layer.size() + 1))),
                shape};
  // PyTorch has [out, in, height, width] and [out, in].
  if (shape.rank() == 4) {
    origin.axes = {2, 3, 1, 0};
    origin.stored_shape = origin.view = {shape[3], shape[2], shape[0], shape[1]};
  } else if (shape.rank() == 2 && !is_embedding(graph.building().layers, layer)) {
    origin.axes = {1, 0};
    origin.stored_shape = origin.view = {shape[1], shape[0]};
  }
  return origin;
}

}  // namespace covey::models
