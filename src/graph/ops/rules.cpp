#include "graph/ops/rules.h"

#include <algorithm>
#include <numeric>

#include "base/axis.h"
#include "base/fail.h"
#include "base/wording.h"
#include "covey/graph.h"
#include "graph/ops/internal_ops.h"

namespace covey {

DType graph_dtype(DType dtype) {
  if (dtype == DType::f64) return DType::f32;
  return dtype == DType::i64 ? DType::i32 : dtype;
}

DType shared_dtype(std::span<const TensorType> inputs, std::initializer_list<DType> allowed) {
  const DType dtype = inputs.front().dtype;
  for (const TensorType& input : inputs) {
    if (input.dtype != dtype) {
      fail<ShapeError>("operands must have one type, but are {} and {}; cast one of them", dtype,
                       input.dtype);
    }
  }
  if (allowed.size() > 0 && std::ranges::find(allowed, dtype) == allowed.end()) {
    std::vector<std::string> names;
    for (const DType each : allowed) names.push_back(to_string(each));
    fail<ShapeError>("takes {}, but was given {}; cast it first", join(names, " or "), dtype);
  }
  return dtype;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  for (int axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
    if (a[axis] != 1 && b[axis] != 1 && !may_equal(a[axis], b[axis])) {
      fail<ShapeError>(
          "shapes {} and {} do not broadcast: counted from the end, each pair of "
          "sizes must be equal or include a 1",
          a, b);
    }
    const bool take_b = a[axis] == 1 || (a[axis] == kAny && b[axis] != 1);
    result = result.with(axis, take_b ? b[axis] : a[axis]);
  }
  return result;
}

Shape broadcast_shapes(std::span<const TensorType> inputs) {
  Shape shape;
  for (const TensorType& input : inputs) shape = broadcast_shapes(shape, input.shape);
  return shape;
}

std::int64_t counted_elements(const Shape& shape, const Attributes& attributes) {
  Shape counted;
  for (const std::int64_t axis : resolve_axes(attributes.list("axes"), shape))
    counted = counted.joined({shape.begin()[axis]});
  return counted.size();
}

void require_shape(std::string_view what, const Shape& found, const Shape& expected) {
  if (!compatible(found, expected)) {
    fail<ShapeError>("{} has shape {}, but needs {}", what, found, expected);
  }
}

void require_lengths(const TensorType& lengths, const Shape& x) {
  if (lengths.dtype != DType::i32 || !compatible(lengths.shape, {x[0]})) {
    fail<ShapeError>("a batch of shape {} needs i32 lengths of shape {}, but was given {} {}", x,
                     Shape{x[0]}, lengths.dtype, lengths.shape);
  }
}

TensorTypes float_elementwise(std::span<const TensorType> inputs, const Attributes&) {
  return {{shared_dtype(inputs, {DType::f32}), broadcast_shapes(inputs)}};
}

TensorTypes numeric_elementwise(std::span<const TensorType> inputs, const Attributes&) {
  return {{shared_dtype(inputs, {DType::f32, DType::i32}), broadcast_shapes(inputs)}};
}

std::vector<Value> as_values(const Operand& a, const Operand& b, const Value& beside) {
  if (a.is_number() && b.is_number() && beside.empty())
    fail<ArgumentError>("one operand at least must be a Value");
  const auto adapts = [](const Operand& each) { return each.is_number() || each.is_open_size(); };
  const Graph graph = (!a.is_number() ? a.value() : !b.is_number() ? b.value() : beside).graph();
  const DType dtype = !adapts(a) ? a.value().dtype() : !adapts(b) ? b.value().dtype() : DType::f32;
  const auto as_value = [&](const Operand& each) {
    if (each.is_number()) return graph.constant(each.number(), dtype);
    return each.is_open_size() ? cast(each.value(), dtype) : each.value();
  };
  return {as_value(a), as_value(b)};
}

std::vector<Value> as_numbers(const Operand& a, const Operand& b) {
  const auto promoted = [](const Operand& own, const Operand& other) -> Operand {
    if (own.is_number() || own.value().dtype() != DType::boolean) return own;
    const bool is_integer =
        !other.is_number() && !other.is_open_size() && other.value().dtype() == DType::i32;
    return cast(own.value(), is_integer ? DType::i32 : DType::f32);
  };
  const Operand first = promoted(a, b);
  return as_values(first, promoted(b, a));
}

Value as_countable(const Value& x) { return x.dtype() == DType::f32 ? x : cast(x, DType::i32); }

std::vector<Value> unbroadcast(const Backward& node, const Value& first, const Value& second) {
  return {sum_like(first, node.inputs[0]), sum_like(second, node.inputs[1])};
}

std::vector<std::int64_t> resolve_axes(std::span<const std::int64_t> axes, const Shape& shape) {
  std::vector<std::int64_t> resolved(axes.empty() ? shape.rank() : 0);
  std::iota(resolved.begin(), resolved.end(), 0);
  for (const std::int64_t axis : axes) resolved.push_back(resolve_axis(axis, shape));
  std::ranges::sort(resolved);
  if (const auto twice = std::ranges::adjacent_find(resolved); twice != resolved.end()) {
    fail<ShapeError>("axis {} of shape {} is named twice", *twice, shape);
  }
  return resolved;
}

}  // namespace covey
