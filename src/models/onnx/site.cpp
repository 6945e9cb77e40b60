#include "models/onnx/site.h"

#include <algorithm>

#include "covey/graph.h"
#include "graph/graph_state.h"

namespace covey::onnx {
namespace {

/// In a type that graphs hold. Slices end at the largest `i64`, which is as far as the largest
/// `i32`.
Tensor narrowed(const Tensor& tensor) {
  if (tensor.dtype() == DType::f64) return tensor.to(DType::f32);
  if (tensor.dtype() != DType::i64) return tensor;
  using Limits = std::numeric_limits<std::int32_t>;
  Tensor clamped = tensor.clone();
  for (std::int64_t& number : clamped.mutable_values<std::int64_t>())
    number = std::clamp<std::int64_t>(number, Limits::min(), Limits::max());
  return clamped.to(DType::i32);
}

}  // namespace

Entry& Build::entry(const std::string& value) {
  if (const auto found = entries.find(value); found != entries.end()) return found->second;
  const NamedTensors& initializers = network.file().initializers;
  if (!initializers.contains(value))
    fail<DataError>("nothing before it gives the value \"{}\" as a tensor of numbers", value);
  return entries[value] = {initializers.at(value)};
}

Laid Build::laid(const std::string& value, const Axes& order) {
  Entry& found = entry(value);
  if (found.laid) return *found.laid;
  GraphState& graph = scope.graph().state();
  if (!network.is_weight(value))
    return *(found.laid = graph.shared_constant(narrowed(*found.tensor)));
  const int rank = found.tensor->shape().rank();
  const Axes own = std::ssize(order) == rank ? order : plain_order(rank);
  const Tensor weight = network.weight_in_order(value, own);
  const Variable variable =
      scope.variable(network.path_of(value), weight.shape(),
                     [&](const Scope&, const Shape&) { return graph.shared_constant(weight); });
  return *(found.laid = Laid(variable, own));
}

Shape Build::shape_for_one_sample(const Value& value) {
  const Edge root = edge_of(value);
  const auto is_settled = [&](Edge edge) {
    return edge.type().shape.is_known() || for_one_sample.contains(edge);
  };
  const auto type_of = [&](Edge edge) {
    return for_one_sample.contains(edge) ? for_one_sample.at(edge) : edge.type();
  };
  for (std::vector<Edge> pending = {root}; !pending.empty();) {
    const Edge edge = pending.back();
    const std::vector<Edge>& inputs = edge.node->inputs;
    if (is_settled(edge)) {
      pending.pop_back();
    } else if (const auto open = std::ranges::find_if_not(inputs, is_settled);
               open != inputs.end()) {
      pending.push_back(*open);
    } else {
      TensorTypes types;
      std::ranges::transform(inputs, std::back_inserter(types), type_of);
      for_one_sample[edge] = infer_types(*edge.node, types).at(edge.output);
    }
  }
  return type_of(root).shape;
}

Integers Site::sizes(std::size_t input) const {
  const Shape whole = shape(input);
  Integers sizes(whole.begin(), whole.end());
  if (whole.is_known()) return sizes;
  const Laid x = laid(input);
  const Shape one = build_.shape_for_one_sample(x.value);
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (sizes[axis] != kAny) continue;
    sizes[axis] = kOpenSize + one[x.order[axis]];
    if (!is_open(sizes[axis])) refuse("an open size that does not grow with the batch");
  }
  return sizes;
}

int Site::along(const Laid& x, std::int64_t of_file) const {
  const int axis = x.axis(of_file);
  if (build_.opened_batch > 0 && x.value.shape()[axis] == kAny) {
    fail<DataError>(
        "it works along the batch, whose size the file fixes at {}, so the file cannot take other "
        "sizes; export it with a dynamic batch",
        build_.opened_batch);
  }
  return axis;
}

const std::string& Site::name(std::size_t input) const {
  if (!has(input)) fail<DataError>("it lacks input {}", input);
  return node_.inputs[input];
}

Shape Site::shape(std::size_t input) const {
  const Entry& entry = build_.entry(name(input));
  return entry.tensor ? entry.tensor->shape() : entry.laid->shape();
}

Value Site::weight(std::size_t input, const Axes& order) const {
  if (shape(input).rank() != std::ssize(order))
    fail<ShapeError>("takes a weight with {} axes, not {}", order.size(), shape(input));
  return build_.laid(name(input), order).in_order(order);
}

std::vector<Value> Site::aligned(Axes& order) const {
  order.clear();
  name(0);
  for (std::size_t i = 0; i < count(); ++i) {
    if (!has(i)) continue;
    const Axes own = laid(i).order;
    if (own.size() > order.size() || (own.size() == order.size() && std::ranges::is_sorted(order)))
      order = own;
  }
  std::vector<Value> values(count());
  for (std::size_t i = 0; i < count(); ++i) {
    if (!has(i)) continue;
    const bool broadcasts = std::ranges::is_sorted(order) || shape(i).rank() == 0;
    values[i] = broadcasts ? plain(i) : laid(i).in_order(order);
  }
  return values;
}

Tensor Site::known(std::size_t input) const {
  const Entry& entry = build_.entry(name(input));
  if (!entry.tensor) refuse(fmt::format("computing \"{}\" from the inputs' values", name(input)));
  return *entry.tensor;
}

Integers Site::integers(std::size_t input) const {
  const Tensor list = known(input).to(DType::i64);
  return {list.values<std::int64_t>().begin(), list.values<std::int64_t>().end()};
}

std::optional<Integers> Site::integers(std::string_view attribute, std::size_t input) const {
  if (const auto* list = find<Integers>(attribute)) return *list;
  if (!has(input)) return std::nullopt;
  Integers list = integers(input);
  if (std::ranges::any_of(list, is_open)) refuse("the use of an open size here");
  return list;
}

void refuse(std::string_view what) { fail<DataError>("{} is not supported", what); }

Value as_matrix(const Value& x, std::int64_t axis) {
  const int rank = x.shape().rank();
  if (axis < -rank || axis > rank) fail<ShapeError>("shape {} has no axis {}", x.shape(), axis);
  const auto first = static_cast<int>(axis < 0 ? axis + rank : axis);
  return reshape(x, {x.shape().slice(0, first).size(), x.shape().slice(first).size()});
}

Value without_axes(Value x, const Integers& axes) {
  int gone = 0;
  for (const std::int64_t axis : axes) x = squeeze(x, static_cast<int>(axis) - gone++);
  return x;
}

const OpImport* find_op(std::string_view op) {
  for (const std::span<const OpImport> table : {elementwise_ops(), movement_ops(), layer_ops()}) {
    if (const auto found = std::ranges::find(table, op, &OpImport::op); found != table.end())
      return &*found;
  }
  return nullptr;
}

}  // namespace covey::onnx
