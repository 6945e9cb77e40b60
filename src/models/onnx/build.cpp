#include "models/onnx/build.h"

#include <algorithm>

#include "covey/array_ops.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"
#include "models/onnx/fixed_batch.h"
#include "models/onnx/number_types.h"
#include "models/onnx/site.h"
#include "models/onnx/whole_numbers.h"

namespace covey::onnx {
namespace {

using formats::OnnxNode;

Tensor in_graph_type(const std::string& name, const Tensor& tensor) {
  if (const std::optional<std::int64_t> large = first_large_integer(tensor)) {
    fail<DataError>(
        "\"{}\" holds {}, which needs more than the 32 bits that Covey computes integers in", name,
        *large);
  }
  return tensor.to(graph_dtype(tensor.dtype()));
}

Value sizes_in_graph(const Graph& graph, const SizeArray& array) {
  std::vector<Value> scalars;
  for (const Size& size : array.sizes) scalars.push_back(size_as_value(graph, size));
  return cast(reshape(stack(scalars), array.shape),
              array.holds_booleans ? DType::boolean : DType::i32);
}

/// Builds the node in `place`, which is either `build`, or a graph apart that is run at once.
void add_outputs(Build& build, Build& place, const OnnxNode& node) {
  const Site site(place, node);
  const Outputs outputs = find_op(node.op)->build(site);
  if (outputs.empty()) build.entries[node.outputs[0]] = Entry(place.entry(node.outputs[0]));
  for (std::size_t i = 0; i < node.outputs.size() && !outputs.empty(); ++i) {
    if (node.outputs[i].empty()) continue;
    // An output that is not supported is only an error once it is needed.
    if (i >= outputs.size()) break;
    Entry entry{.integer_type = integer_type_of_output(site, i)};
    if (&place != &build) {
      entry.tensor = build.network.evaluator()({outputs[i].plain()})[0];
    } else {
      entry.laid = outputs[i];
      if (build.opened) entry.sample_stride = check_samples_stay_apart(site, outputs[i]);
    }
    build.entries[node.outputs[i]] = std::move(entry);
  }
}

void add_file_node(Build& build, const OnnxNode& node) {
  bool is_constant = true;
  bool follows_from_sizes = true;
  Build apart{build.network, Graph().scope(), true};
  for (const std::string& input : node.inputs) {
    if (input.empty()) continue;
    const Entry& entry = build.entry(input);
    const bool is_known = entry.tensor && !build.is_weight(input);
    is_constant = is_constant && is_known;
    follows_from_sizes = follows_from_sizes && (is_known || entry.sizes);
    apart.entries[input] = {.tensor = entry.tensor, .integer_type = entry.integer_type};
  }
  if (follows_from_sizes && fold_whole_numbers(Site(build, node))) return;
  add_outputs(build, is_constant ? apart : build, node);
}

}  // namespace

Entry Entry::of(SizeArray array) {
  Integers numbers;
  for (const Size& size : array.sizes) {
    if (!size.known()) return {.sizes = std::move(array)};
    numbers.push_back(*size.known());
  }
  return {Tensor(array.shape, numbers).to(array.holds_booleans ? DType::boolean : DType::i64)};
}

Shape Entry::shape() const {
  return tensor ? tensor->shape() : sizes ? sizes->shape : laid->shape();
}

DType Entry::dtype() const {
  if (sizes) return sizes->holds_booleans ? DType::boolean : DType::i32;
  return tensor ? graph_dtype(tensor->dtype()) : laid->value.dtype();
}

std::optional<SizeArray> Entry::as_sizes() const {
  if (!tensor || dtype() == DType::f32) return sizes;
  const Tensor wide = tensor->to(DType::i64);
  const auto numbers = wide.values<std::int64_t>();
  return SizeArray{wide.shape(), {numbers.begin(), numbers.end()}, dtype() == DType::boolean};
}

Entry& Build::entry(const std::string& value) {
  if (const auto found = entries.find(value); found != entries.end()) return found->second;
  const NamedTensors& initializers = network.file().initializers;
  if (!initializers.contains(value))
    fail<DataError>("nothing before it gives the value \"{}\" as a tensor of numbers", value);
  return entries[value] = {.tensor = initializers.at(value),
                           .integer_type = network.stored_type(value)};
}

Laid Build::laid(const std::string& value, const Axes& order) {
  Entry& found = entry(value);
  if (found.laid) return *found.laid;
  GraphState& graph = scope.graph().state();
  if (found.sizes) return *(found.laid = sizes_in_graph(scope.graph(), *found.sizes));
  if (!is_weight(value))
    return *(found.laid = graph.shared_constant(in_graph_type(value, *found.tensor)));
  const int rank = found.tensor->shape().rank();
  const Axes own = std::ssize(order) == rank ? order : plain_order(rank);
  const Tensor weight = network.weight_in_order(value, own);
  const Variable variable =
      scope.variable(network.path_of(value), weight.shape(),
                     [&](const Scope&, const Shape&) { return graph.shared_constant(weight); },
                     {.trainable = network.roles().at(value) != WeightRole::fixed});
  return *(found.laid = Laid(variable, own));
}

std::optional<Tensor> Build::contents(const std::string& value) {
  if (entry(value).tensor) return entry(value).tensor;
  Build apart{network, Graph().scope(), true};
  for (const auto& [name, known] : entries) {
    if (known.tensor)
      apart.entries[name] = {.tensor = known.tensor, .integer_type = known.integer_type};
  }
  const auto is_there = [&](const std::string& name) { return apart.entries.contains(name); };
  if (!network.inputs_for({value}, is_there).empty()) return std::nullopt;
  apart.add_nodes_for({value});
  return apart.entry(value).tensor;
}

void Build::add_nodes_for(const std::vector<std::string>& outputs) {
  const auto is_there = [&](const std::string& name) { return entries.contains(name); };
  for (const OnnxNode* node : network.nodes_for(outputs, is_there))
    at_place(describe_node(*node), [&] { add_file_node(*this, *node); });
}

std::string describe_node(const OnnxNode& node) {
  return fmt::format("{} \"{}\"", node.op, node.name.empty() ? node.outputs[0] : node.name);
}

}  // namespace covey::onnx
