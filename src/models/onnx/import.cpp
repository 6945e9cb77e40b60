// Builds a network node by node. What depends on constants alone is computed there and then.

#include <algorithm>

#include "base/axis.h"
#include "base/wording.h"
#include "covey/graph.h"
#include "covey/nn/layers.h"
#include "covey/onnx.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"
#include "models/onnx/site.h"

namespace covey::models {
namespace {

using formats::OnnxNode;
using formats::OnnxValue;
using onnx::Build;
using onnx::Entry;
using onnx::Laid;

void add_node(Build& build, const OnnxNode& node) {
  const onnx::OpImport& op = *onnx::find_op(node.op);
  bool has_open_size = false;
  bool is_constant = true;
  Build apart{build.network, Graph().scope()};
  for (const std::string& input : node.inputs) {
    if (input.empty()) continue;
    const Entry& entry = build.entry(input);
    is_constant = is_constant && entry.tensor && !build.network.is_weight(input);
    has_open_size = has_open_size || entry.holds_open_size;
    apart.entries[input] = {entry.tensor};
  }
  const bool takes_sizes = node.op == "Reshape" || node.op == "Expand";
  if (has_open_size && !(op.moves && (is_constant || takes_sizes)))
    onnx::refuse("computing with an open size");

  Build& place = is_constant ? apart : build;
  const onnx::Outputs outputs = op.build({place, node});
  if (outputs.empty()) build.entries[node.outputs[0]] = Entry(place.entry(node.outputs[0]));
  for (std::size_t i = 0; i < std::min(outputs.size(), node.outputs.size()); ++i) {
    Entry& entry = build.entries[node.outputs[i]] = {};
    if (!is_constant) {
      entry.laid = outputs[i];
      continue;
    }
    entry.tensor = build.network.evaluator()({outputs[i].plain()})[0];
    entry.holds_open_size =
        has_open_size && (entry.tensor->dtype() != DType::i32 ||
                          std::ranges::any_of(entry.tensor->values<std::int32_t>(), onnx::is_open));
  }
}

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
  build.entries[input.name] = {.laid = x};
  const Shape& shape = x.value.shape();
  if (shape.rank() == 0) return;
  if (!shape.slice(1).is_known()) fail<ShapeError>("only the first size of {} may be open", shape);
  const std::int64_t fixed = input.shape && input.shape->rank() > 0 ? (*input.shape)[0] : kAny;
  if (shape[0] == kAny) {
    build.for_one_sample[edge_of(x.value)] = {x.value.dtype(), shape.with(0, 1)};
    if (fixed > 0) build.opened_batch = fixed;
  } else if (fixed != kAny && fixed != shape[0]) {
    fail<ShapeError>("the file is for batches of {}, not {}; leave that size open", fixed,
                     shape[0]);
  }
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
  for (const OnnxNode* node : network.nodes_for(outputs)) {
    at_place(fmt::format("{} \"{}\"", node->op, node->name.empty() ? node->outputs[0] : node->name),
             [&] { add_node(build, *node); });
  }
  NamedValues values;
  for (const std::string& name : outputs) {
    if (build.entry(name).holds_open_size) onnx::refuse("an open size as an output");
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

NamedValues Onnx::operator()(const Scope& scope, const NamedValues& inputs) const {
  NamedValues values;
  nn::layer(scope, "onnx", [&] {
    values = at_place(network_->name(),
                      [&] { return build_network(*network_, scope, inputs, outputs_); });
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
