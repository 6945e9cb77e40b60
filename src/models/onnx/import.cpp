// Fits the values that a network is given to its file's inputs, and its outputs to the caller.

#include <algorithm>

#include "base/axis.h"
#include "base/wording.h"
#include "covey/graph.h"
#include "covey/nn/layers.h"
#include "covey/onnx.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"
#include "models/onnx/site.h"
#include "nn/lora.h"

namespace covey::models {
namespace {

using formats::OnnxValue;
using onnx::Build;
using onnx::Laid;

/// `x` in the type of `input`, and in its shape but for the batch.
Laid adapted(Value x, const OnnxValue& input) {
  if (!input.dtype) onnx::refuse("an input that is no tensor of numbers");
  const DType dtype = graph_dtype(*input.dtype);
  x = cast(dtype == DType::u8 && x.dtype() == DType::f32 ? x * 255 + 0.5 : x, dtype);
  if (!input.shape || (input.shape->rank() == 0 && x.shape().rank() == 0)) return x;
  const Shape wanted = input.shape->rank() > 0 ? input.shape->with(0, kAny) : Shape();
  if (compatible(x.shape(), wanted)) return x;
  if (x.shape().rank() == 4 && wanted.rank() == 4) {
    const Laid images(x, onnx::channels_last(4));
    if (compatible(images.shape(), wanted)) return images;
  }
  const Shape sample = wanted.slice(1);
  const auto without_ones = [](const Shape& shape) {
    std::vector<std::int64_t> sizes = as_list(shape);
    std::erase(sizes, 1);
    return sizes;
  };
  const bool is_flat_or_grey =
      wanted.rank() == 2 || without_ones(sample) == without_ones(x.shape().slice(1));
  if (wanted.rank() > 1 && x.shape().rank() > 0 && sample.is_known() && is_flat_or_grey &&
      sample.size() == x.shape().slice(1).size()) {
    return reshape_samples(x, sample);
  }
  fail<ShapeError>("it has shape {}, but was given {}", wanted, x.shape());
}

void add_input(Build& build, const OnnxValue& input, const Laid& x) {
  build.entries[input.name] = {.laid = x, .integer_type = build.network.stored_type(input.name)};
  const Shape shape = x.shape();
  build.has_open_length = build.has_open_length || !shape.slice(1).is_known();
  if (!input.shape || input.shape->rank() == 0) return;
  const std::int64_t fixed = (*input.shape)[0];
  for (int axis = 1; axis < shape.rank(); ++axis) {
    if (shape[axis] != kAny ||
        ((*input.shape)[axis] == kAny && (fixed == kAny || shape[0] != kAny)))
      continue;
    fail<ShapeError>(
        "the file has the shape {}, so only the first size of {} may be open; export it with a "
        "dynamic batch and length",
        *input.shape, shape);
  }
  if (fixed == kAny || fixed == shape[0]) return;
  if (shape[0] != kAny || fixed == 0)
    fail<ShapeError>("the file is for batches of {}, not {}; leave that size open", fixed,
                     shape[0]);
  if (build.opened && build.opened->size != fixed)
    fail<ShapeError>("its first size is {}, which is not the batch's {}", fixed,
                     build.opened->size);
  build.opened = {fixed};
}

NamedValues build_network(const detail::OnnxNetwork& network, const Scope& scope,
                          const NamedValues& given, const std::vector<std::string>& outputs) {
  Build build{network, scope};
  bool has_channels_last = false;
  for (const OnnxValue& input : network.inputs_for(outputs)) {
    if (!given.contains(input.name))
      fail<ArgumentError>("it needs the input \"{}\", but was given only {}", input.name,
                          given.empty() ? "none" : join(keys_of(given)));
    at_place(fmt::format("the input \"{}\"", input.name), [&] {
      const Laid x = adapted(given.at(input.name), input);
      has_channels_last = has_channels_last || !std::ranges::is_sorted(x.order);
      add_input(build, input, x);
    });
  }
  if (build.opened && build.has_open_length)
    fail<ShapeError>("the file fixes the batch, so only the first size of each input may be open");
  for (const auto& [name, entry] : build.entries) {
    if (build.opened) build.opened->probe.treat_as_input(entry.laid->value);
  }
  build.add_nodes_for(outputs);
  NamedValues values;
  for (const std::string& name : outputs) {
    const Laid output = build.laid(name);
    values[name] = has_channels_last && output.order.size() == 4
                       ? output.in_order(onnx::channels_last(4))
                       : output.plain();
  }
  return values;
}

}  // namespace

Onnx::Onnx(const std::filesystem::path& path, const OnnxOptions& options)
    : Onnx(std::make_shared<const detail::OnnxNetwork>(path), options) {}

Onnx::Onnx(std::shared_ptr<const detail::OnnxNetwork> network, const OnnxOptions& options)
    : network_(std::move(network)) {
  for (const OnnxValue& output : network_->file().outputs) outputs_.push_back(output.name);
  if (!options.end_with.empty())
    outputs_ = {at_place("end_with", [&] { return network_->value_named(options.end_with); })};
  network_->nodes_for(outputs_);
}

std::vector<std::string> Onnx::inputs() const {
  std::vector<std::string> names;
  for (const OnnxValue& input : network_->inputs_for(outputs_)) names.push_back(input.name);
  return names;
}

std::vector<std::string> Onnx::doubtful_weights() const {
  return network_->paths_with(onnx::WeightRole::doubtful);
}

NamedValues Onnx::operator()(const Scope& scope, const NamedValues& inputs) const {
  NamedValues values;
  nn::layer(scope, "onnx", [&] {
    values = at_place(network_->name(), [&] {
      return build_network(*network_, nn::frozen_if_adapted(scope), inputs, outputs_);
    });
    return values.at(outputs_[0]);
  });
  return values;
}

Value Onnx::operator()(const Scope& scope, const Value& x) const {
  const std::vector<std::string> names = inputs();
  if (names.size() != 1) {
    fail<ArgumentError>("{}: it has {}, so it needs them by name: {}", network_->name(),
                        count_of(std::ssize(names), "input"), join(names));
  }
  return (*this)(scope, NamedValues{{names[0], x}}).at(outputs_[0]);
}

}  // namespace covey::models
