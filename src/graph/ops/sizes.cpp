// Ops whose sizes are computed from those of other values, when a run binds them.

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "base/axis.h"
#include "base/bounds.h"
#include "base/fail.h"
#include "covey/array_ops.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"
#include "graph/shape_probe.h"
#include "graph/size_code.h"

namespace covey {
namespace {

TensorTypes size_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  const auto sizes = evaluate_sizes(attributes.list("sizes"), inputs);
  if (sizes.size() != 1) fail<ShapeError>("gives one size, not {}", sizes.size());
  return {{DType::i32, {}}};
}

TensorTypes broadcast_sizes_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  Shape target;
  for (const std::optional<std::int64_t> size : evaluate_sizes(attributes.list("sizes"), inputs)) {
    if (size) kCountOrZero.check("a size", *size);
    target = target.joined({size.value_or(kAny)});
  }
  return infer_types(Op::broadcast_like, std::array{inputs[0], TensorType{DType::f32, target}}, {});
}

std::vector<Value> broadcast_sizes_gradient(const Backward& node) {
  return {sum_like(node.gradient, node.inputs[0])};
}

constexpr auto kSizeOps = std::array{
    OpDefinition{Op::size, "size", OpDefinition::kVariadic, size_type, nullptr, 0},
    OpDefinition{Op::broadcast_sizes, "broadcast_sizes", OpDefinition::kVariadic,
                 broadcast_sizes_type, broadcast_sizes_gradient, 1},
};

Value add_sized_op(Op op, std::vector<Value> inputs, const Sizes& sizes) {
  std::vector<std::int64_t> code;
  for (const Size& size : sizes) append_size(size, code, inputs);
  return add_op(op, inputs, {{"sizes", std::move(code)}});
}

std::optional<Shape> as_known_shape(const Sizes& sizes) {
  Shape shape;
  for (const Size& size : sizes) {
    if (!size.known()) return std::nullopt;
    shape = shape.joined({*size.known()});
  }
  return shape;
}

/// For `Op::reshape`, if each open size is that of another of `x`'s own axes.
std::optional<std::vector<std::int64_t>> as_reshape_codes(const Value& x, const Sizes& sizes) {
  std::vector<std::int64_t> codes;
  std::set<std::int64_t> used;
  for (const Size& size : sizes) {
    const bool is_own = !size.known() && size.code().size() == 2 &&
                        edge_of(size.sources()[0]) == edge_of(x) &&
                        used.insert(size.code()[1]).second;
    if (!is_own && size.known().value_or(kAny - 1) < kAny) return std::nullopt;
    codes.push_back(is_own ? size_of_axis(size.code()[1]) : *size.known());
  }
  return codes;
}

}  // namespace

std::span<const OpDefinition> size_ops() { return kSizeOps; }

Operand::Operand(const Size& size)
    : number_(static_cast<double>(size.known().value_or(0))),
      is_number_(size.known().has_value()),
      is_open_size_(!is_number_) {
  if (is_open_size_) value_ = add_sized_op(Op::size, {}, {size});
}

Value size_as_value(const Graph& graph, const Size& size) {
  const Operand operand(size);
  return operand.is_number() ? graph.constant(operand.number(), DType::i32) : operand.value();
}

Value shape_carrier(const Graph& graph, const Sizes& shape) {
  return broadcast_to(graph.constant(0), shape);
}

Value broadcast_to(const Value& x, const Sizes& shape) {
  if (const std::optional<Shape> known = as_known_shape(shape)) return broadcast_to(x, *known);
  return add_sized_op(Op::broadcast_sizes, {x}, shape);
}

Value reshape(const Value& x, const Sizes& shape) {
  if (const std::optional<Shape> known = as_known_shape(shape)) return reshape(x, *known);
  if (const auto codes = as_reshape_codes(x, shape))
    return add_op(Op::reshape, {x}, {{"shape", *codes}});
  Sizes sizes = shape;
  const auto is_inferred = [](const Size& size) { return size.known() == kAny; };
  if (std::ranges::count_if(sizes, is_inferred) > 1)
    fail<ShapeError>("reshape: only one size can be inferred");
  if (const auto inferred = std::ranges::find_if(sizes, is_inferred); inferred != sizes.end()) {
    *inferred = 1;
    // Layers need to know the size of a sample, even if it is a quotient of open sizes.
    const Size rest = product_of(sizes_of(x)) / product_of(sizes);
    const std::optional<std::int64_t> steady = steady_number(rest);
    *inferred = steady ? Size(*steady) : rest;
  }
  return reshape_like(x, shape_carrier(x.graph(), sizes));
}

Value arange(const Graph& graph, const Size& stop) { return arange(graph, 0, stop); }

Value arange(const Graph& graph, const Size& start, const Size& stop, std::int64_t step) {
  if (step == 0) fail<ArgumentError>("arange: the step cannot be 0");
  const Size count = maximum(0 - (start - stop) / step, 0);
  if (count.known() && start.known()) {
    kCountOrZero.check("the length of an arange", *count.known());
    std::vector<std::int64_t> numbers(*count.known());
    for (std::int64_t i = 0; i < std::ssize(numbers); ++i) numbers[i] = *start.known() + i * step;
    return graph.constant(Tensor({std::ssize(numbers)}, numbers));
  }
  Value numbers = positions(shape_carrier(graph, {1, count}));
  if (step != 1) numbers = numbers * Size(step);
  return start.known() == 0 ? numbers : numbers + start;
}

}  // namespace covey
