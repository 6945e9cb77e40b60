// Ops that show the same elements again: under another shape, repeated, or with no gradient.

#include <algorithm>
#include <array>

#include "base/axis.h"
#include "base/fail.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

TensorTypes reshape_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  const Shape& from = inputs[0].shape;
  const std::vector<std::int64_t>& codes = attributes.list("shape");
  Shape result;
  Shape rest = from;  // Without the axes that are copied.
  Shape given;
  for (const std::int64_t code : codes) {
    if (code < kAny) {
      const int axis = resolve_axis(size_of_axis(code), from);
      result = result.joined({rest[axis]});
      rest = rest.with(axis, 1);
    } else {
      result = result.joined({code});
      if (code != kAny) given = given.joined({code});
    }
  }
  const auto inferred = std::ranges::count(codes, kAny);
  if (inferred > 1) fail<ShapeError>("only one size of {} can be inferred", result);
  if (!rest.is_known()) return {{inputs[0].dtype, result}};
  const bool fits = inferred == 0 ? rest.size() == given.size()
                                  : given.size() > 0 && rest.size() % given.size() == 0;
  if (!fits) fail<ShapeError>("the elements of shape {} do not fill shape {}", from, result);
  if (inferred == 1) {
    const auto axis = static_cast<int>(std::ranges::find(codes, kAny) - codes.begin());
    result = result.with(axis, rest.size() / given.size());
  }
  return {{inputs[0].dtype, result}};
}

TensorTypes reshape_like_type(std::span<const TensorType> inputs, const Attributes&) {
  if (!may_equal(inputs[0].shape.size(), inputs[1].shape.size())) {
    fail<ShapeError>("the elements of shape {} do not fill shape {}", inputs[0].shape,
                     inputs[1].shape);
  }
  return {{inputs[0].dtype, inputs[1].shape}};
}

TensorTypes split_rows_type(std::span<const TensorType> inputs, const Attributes&) {
  const Shape& rows = inputs[0].shape;
  const Shape split = inputs[1].shape.slice(0, 2);
  if (rows.rank() == 0 || split.rank() < 2 || !may_equal(rows[0], split.size()))
    fail<ShapeError>("shape {} does not have a row for each entry of {}", rows, split);
  return {{inputs[0].dtype, split.joined(rows.slice(1))}};
}

TensorTypes same_shape_type(std::span<const TensorType> inputs, const Attributes&) {
  if (!compatible(inputs[0].shape, inputs[1].shape)) {
    fail<ShapeError>("shapes {} and {} must be equal", inputs[0].shape, inputs[1].shape);
  }
  return {inputs[0]};
}

TensorTypes unchanged_type(std::span<const TensorType> inputs, const Attributes&) {
  return {inputs[0]};
}

TensorTypes repeated_type(const TensorType& input, const Shape& target) {
  if (!compatible(broadcast_shapes(input.shape, target), target)) {
    fail<ShapeError>("shape {} cannot be repeated to fill {}", input.shape, target);
  }
  return {{input.dtype, target}};
}

TensorTypes broadcast_to_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  const Shape target(attributes.list("shape"));
  if (!target.is_known()) fail<ShapeError>("needs every size, but was given {}", target);
  return repeated_type(inputs[0], target);
}

TensorTypes broadcast_like_type(std::span<const TensorType> inputs, const Attributes&) {
  return repeated_type(inputs[0], inputs[1].shape);
}

std::vector<Value> reshape_gradient(const Backward& node) {
  return {reshape_like(node.gradient, node.inputs[0])};
}

std::vector<Value> broadcast_gradient(const Backward& node) {
  return {sum_like(node.gradient, node.inputs[0])};
}

std::vector<Value> no_gradient(const Backward&) { return {}; }

constexpr auto kViewOps = std::array{
    OpDefinition{Op::reshape, "reshape", 1, reshape_type, reshape_gradient},
    OpDefinition{Op::reshape_like, "reshape_like", 2, reshape_like_type, reshape_gradient, 1},
    OpDefinition{Op::split_rows, "split_rows", 2, split_rows_type, reshape_gradient, 1},
    OpDefinition{Op::same_shape, "same_shape", 2, same_shape_type, reshape_gradient, 1},
    OpDefinition{Op::stop_gradient, "stop_gradient", 1, unchanged_type, no_gradient},
    OpDefinition{Op::broadcast_to, "broadcast_to", 1, broadcast_to_type, broadcast_gradient},
    OpDefinition{Op::broadcast_like, "broadcast_like", 2, broadcast_like_type, broadcast_gradient,
                 1},
};

std::vector<std::int64_t> own_sizes(const Value& x) {
  std::vector<std::int64_t> codes(x.shape().rank());
  for (int axis = 0; axis < std::ssize(codes); ++axis) codes[axis] = size_of_axis(axis);
  return codes;
}

Value reshape_by_codes(const Value& x, std::vector<std::int64_t> codes) {
  return add_op(Op::reshape, {x}, {{"shape", std::move(codes)}});
}

}  // namespace

std::span<const OpDefinition> view_ops() { return kViewOps; }

Value reshape(const Value& x, const Shape& shape) { return reshape_by_codes(x, as_list(shape)); }

Value reshape_samples(const Value& x, const Shape& sample) {
  std::vector<std::int64_t> codes = as_list(sample);
  codes.insert(codes.begin(), size_of_axis(0));
  return reshape_by_codes(x, std::move(codes));
}

Value reshape_steps(const Value& x, const Shape& step) {
  std::vector<std::int64_t> codes = as_list(step);
  codes.insert(codes.begin(), {size_of_axis(0), size_of_axis(1)});
  return reshape_by_codes(x, std::move(codes));
}

Value merge_axes(const Value& x, int first, int last) {
  if (last == first + 1) return x;
  std::vector<std::int64_t> codes = own_sizes(x);
  codes.insert(codes.erase(codes.begin() + first, codes.begin() + last), kAny);
  return reshape_by_codes(x, std::move(codes));
}

Value merge_rows(const Value& x) { return merge_axes(x, 0, 2); }

Value split_rows(const Value& x, const Value& like) { return add_op(Op::split_rows, {x, like}); }

Value flatten(const Value& x) { return reshape_samples(x, {kAny}); }

Value expand_dims(const Value& x, int axis) {
  const int rank = x.shape().rank() + 1;
  if (axis < -rank || axis >= rank) {
    fail<ShapeError>("expand_dims: shape {} has no place for an axis {}", x.shape(), axis);
  }
  std::vector<std::int64_t> codes = own_sizes(x);
  codes.insert(codes.begin() + (axis + rank) % rank, 1);
  return reshape_by_codes(x, std::move(codes));
}

Value squeeze(const Value& x, int axis) {
  const int chosen = at_place("squeeze", [&] { return resolve_axis(axis, x.shape()); });
  if (!may_equal(x.shape()[chosen], 1)) {
    fail<ShapeError>("squeeze: axis {} of shape {} does not have size 1", axis, x.shape());
  }
  std::vector<std::int64_t> codes = own_sizes(x);
  codes.erase(codes.begin() + chosen);
  return reshape_by_codes(x, std::move(codes));
}

Value broadcast_to(const Value& x, const Shape& shape) {
  return add_op(Op::broadcast_to, {x}, {{"shape", as_list(shape)}});
}

Value stop_gradient(const Value& x) { return add_op(Op::stop_gradient, {x}); }
Value same_shape(const Value& x, const Value& like) { return add_op(Op::same_shape, {x, like}); }
Value reshape_like(const Value& x, const Value& like) {
  return add_op(Op::reshape_like, {x, like});
}

Value broadcast_like(const Value& x, const Value& like) {
  return add_op(Op::broadcast_like, {x, like});
}

Value or_zeros(const Value& gradient, const Value& value) {
  return gradient.empty() ? broadcast_like(value.graph().constant(0), value) : gradient;
}

}  // namespace covey
