#include "covey/pretrained.h"

#include "covey/nn/layers.h"
#include "covey/ops.h"
#include "graph/ops/window.h"
#include "models/ready/catalogue.h"
#include "models/ready/pretrained_file.h"

namespace covey::models {
namespace {

/// Variables, so that the weights of a model that was trained further bring them along. Grey
/// images become colour by being broadcast.
Value normalize(const Scope& scope, const Value& x, const NamedTensors& numbers) {
  return nn::layer(scope, "normalize", [&] {
    require_images(x.shape());
    const auto declare = [&](const char* name) {
      const Tensor& given = numbers.at(name);
      return scope.variable(name, given.shape(), nn::constant(given), {.trainable = false});
    };
    const Value mean = declare("mean");
    return (x - mean) / declare("deviation");
  });
}

}  // namespace

Pretrained::Pretrained(std::shared_ptr<const detail::PretrainedState> state)
    : state_(std::move(state)) {}

Pretrained::Pretrained(const std::filesystem::path& source, const PretrainedOptions& options)
    : Pretrained(
          PretrainedFile(source, options.download).cut(options.architecture, options.end_with)) {}

Value Pretrained::operator()(const Scope& scope, const Value& x) const {
  const NamedTensors& numbers = state_->normalization;
  return choose(kArchitectures, "architecture", state_->architecture)
      .build(GraphState::starting_from(scope, state_->weights),
             numbers.empty() ? x : normalize(scope / kNormalize, x, numbers),
             {state_->end_with, state_->classes});
}

const std::string& Pretrained::architecture() const { return state_->architecture; }

std::vector<data::Transform> Pretrained::transforms() const {
  if (!state_->size) return {};
  const auto& [shorter_side, crop, interpolation] = *state_->size;
  return {data::Resize{.shorter_side = shorter_side, .interpolation = interpolation},
          data::CenterCrop{crop}};
}

NamedTensors Pretrained::weights() const {
  NamedTensors copies;
  for (const auto& [name, tensor] : state_->weights) copies[name] = tensor.clone();
  return copies;
}

}  // namespace covey::models
