#pragma once

// A graph has `f32` and `i32` for all of ONNX's numbers. These functions give the results that the
// file's own types would, or end the run where 32 bits cannot hold them.

#include "models/onnx/site.h"

namespace covey::onnx {

/// The first that an `i32` cannot hold, if it has any.
std::optional<std::int64_t> first_large_integer(const Tensor& tensor);

/// The type of the integers that a node computes with, and of those that it gives.
OnnxType integer_type_of_inputs(const Site& site);
OnnxType integer_type_of_output(const Site& site, std::size_t output);

/// Of a Cast or a CastLike.
OnnxType cast_target(const Site& site);
Value cast_as_in_file(const Site& site, const Value& x);

/// The `i32` result of the node's arithmetic, which has wrapped around, in the type of its inputs.
/// `estimate` is the same arithmetic on floats.
Value in_integer_type(const Site& site, const Value& result, const Value& estimate);

/// `x`, of which each element must be one that `fits`. The error names the file and the node.
Value required_to_fit(const Site& site, const Value& x, const Value& fits);

/// ONNX's Div, and its Mod with the sign of `a`, on integers or floats.
Value truncated_quotient(const Value& a, const Value& b);
Value truncated_remainder(const Value& a, const Value& b);

}  // namespace covey::onnx
