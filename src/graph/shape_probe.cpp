#include "graph/shape_probe.h"

#include <algorithm>

#include "covey/error.h"
#include "graph/size_code.h"

namespace covey {
namespace {

/// Small sizes suit tables of positions, multiples of 32 suit networks that halve images, and large
/// ones show what only grows slowly, as after a long stride.
std::vector<ShapeProbe>& probes_of(const Value& value) {
  std::shared_ptr<std::vector<ShapeProbe>>& probes = GraphState::of(value).building().probes;
  if (!probes) {
    probes = std::make_shared<std::vector<ShapeProbe>>(std::vector<ShapeProbe>{{1, 1},
                                                                               {2, 5},
                                                                               {3, 7},
                                                                               {4, 32},
                                                                               {6, 96},
                                                                               {5, 250},
                                                                               {7, 480},
                                                                               {3, 3001},
                                                                               {2, 1 << 20},
                                                                               {1 << 16, 12},
                                                                               {1 << 12, 64}});
  }
  return *probes;
}

}  // namespace

TensorType ShapeProbe::filled(TensorType type) const {
  for (int axis = 0; axis < type.shape.rank(); ++axis) {
    if (type.shape[axis] == kAny) type.shape = type.shape.with(axis, size_for_axis(axis));
  }
  return type;
}

void ShapeProbe::treat_as_input(const Value& value) {
  types_[edge_of(value)] = filled(edge_of(value).type());
}

std::optional<TensorType> ShapeProbe::inferred(Edge edge) const {
  if (edge.node->op == Op::input) return filled(edge.type());
  TensorTypes inputs;
  for (const Edge input : edge.node->inputs) {
    const std::optional<TensorType> type =
        input.type().shape.is_known() ? input.type() : types_.at(input);
    if (!type) return std::nullopt;
    inputs.push_back(*type);
  }
  try {
    return infer_types(*edge.node, inputs).at(edge.output);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Shape> ShapeProbe::shape_of(const Value& value) {
  if (value.shape().is_known()) return value.shape();
  const auto is_settled = [&](Edge edge) {
    return edge.type().shape.is_known() || types_.contains(edge);
  };
  for (std::vector<Edge> pending = {edge_of(value)}; !pending.empty();) {
    const Edge edge = pending.back();
    const std::vector<Edge>& inputs = edge.node->inputs;
    if (is_settled(edge)) {
      pending.pop_back();
    } else if (const auto open = std::ranges::find_if_not(inputs, is_settled);
               open != inputs.end()) {
      pending.push_back(*open);
    } else {
      types_[edge] = inferred(edge);
    }
  }
  const std::optional<TensorType>& type = types_.at(edge_of(value));
  return type ? std::optional(type->shape) : std::nullopt;
}

std::optional<std::int64_t> ShapeProbe::number_of(const Size& size) {
  TensorTypes sources;
  for (const Value& source : size.sources()) {
    const std::optional<Shape> shape = shape_of(source);
    if (!shape) return std::nullopt;
    sources.push_back({source.dtype(), *shape});
  }
  try {
    return evaluate_sizes(size.code(), sources).front();
  } catch (const ShapeError&) {
    return std::nullopt;
  }
}

std::optional<std::int64_t> steady_number(const Size& size) {
  if (size.known()) return size.known();
  std::vector<std::int64_t> found;
  for (ShapeProbe& probe : probes_of(size.sources().front())) {
    if (const auto number = probe.number_of(size)) found.push_back(*number);
  }
  if (found.size() < 2 || std::ranges::count(found, found[0]) < std::ssize(found))
    return std::nullopt;
  return found[0];
}

bool follows_inputs(const Value& x, int axis) {
  int agreeing = 0;
  for (ShapeProbe& probe : probes_of(x)) {
    const std::optional<Shape> shape = probe.shape_of(x);
    if (shape && (*shape)[axis] != probe.size_for_axis(axis)) return false;
    agreeing += shape ? 1 : 0;
  }
  return agreeing >= 2;
}

}  // namespace covey
