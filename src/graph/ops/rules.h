#pragma once

// The pieces that several families build their shape rules, gradients and functions from.

#include <initializer_list>
#include <span>
#include <vector>

#include "covey/ops.h"
#include "graph/op.h"

namespace covey {

/// The type that a graph holds values of `dtype` in.
DType graph_dtype(DType dtype);

/// The one type that all of `inputs` have, which must be among `allowed` if any are given.
DType shared_dtype(std::span<const TensorType> inputs, std::initializer_list<DType> allowed = {});

/// The shape that broadcasting gives.
Shape broadcast_shapes(const Shape& a, const Shape& b);
Shape broadcast_shapes(std::span<const TensorType> inputs);

/// In reshape's attribute "shape", kAny is a size to infer, and this code stands for whatever size
/// the input's `axis` has. The function is its own inverse.
constexpr std::int64_t size_of_axis(std::int64_t axis) { return -2 - axis; }

/// How many elements `element_count` counts in `shape`, or kAny.
std::int64_t counted_elements(const Shape& shape, const Attributes& attributes);

/// Whichever of two sizes that must be equal is known.
inline std::int64_t known_size(std::int64_t a, std::int64_t b) { return a == kAny ? b : a; }

inline bool may_equal(std::int64_t a, std::int64_t b) { return a == b || a == kAny || b == kAny; }

/// Throws unless `found` can be the shape `expected`.
void require_shape(std::string_view what, const Shape& found, const Shape& expected);

/// Throws unless `lengths` has an `i32` for each row of a batch of shape `x`.
void require_lengths(const TensorType& lengths, const Shape& x);

/// Shape rules of elementwise ops on `f32` alone, and on `f32` or `i32`.
TensorTypes float_elementwise(std::span<const TensorType> inputs, const Attributes& attributes);
TensorTypes numeric_elementwise(std::span<const TensorType> inputs, const Attributes& attributes);

/// Both operands as values: a number becomes a constant of the other's type. Two numbers become
/// `f32` constants in the graph of `beside`.
std::vector<Value> as_values(const Operand& a, const Operand& b, const Value& beside = {});

/// The same for arithmetic, where a boolean takes the type of the value beside it, or else `f32`.
std::vector<Value> as_numbers(const Operand& a, const Operand& b);

/// Booleans and bytes as `i32`, and other types as they are.
Value as_countable(const Value& x);

/// The gradients of a node's two inputs, from gradients that have its output's shape.
std::vector<Value> unbroadcast(const Backward& node, const Value& first, const Value& second);

/// `axes` of `shape` counted from the front and sorted, or all its axes if there are none.
std::vector<std::int64_t> resolve_axes(std::span<const std::int64_t> axes, const Shape& shape);

template <class Range>
std::vector<std::int64_t> as_list(const Range& numbers) {
  return {numbers.begin(), numbers.end()};
}

}  // namespace covey
