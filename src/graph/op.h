#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "covey/value.h"

namespace covey {

/// The primitive ops, by the file under ops/ that defines them. Files store their names.
// clang-format off
enum class Op : std::uint8_t {
  // leaves
  input, variable, constant, random_uniform,
  // arithmetic
  add, subtract, multiply, divide, pow, minimum, maximum, negative, abs, floor, sqrt, exp, expm1,
  log, log1p, sin, cos, erf, floor_divide, remainder,
  // activations
  relu, relu_gradient, gelu, gelu_gradient, sigmoid, tanh, softplus, softmax, log_softmax,
  // logic
  equal, less, less_equal, logical_and, logical_or, logical_not, select, branch, cast,
  // training
  moments, batch_normalize, normalization_sums, adam, round_to_bf16,
  // matmul
  matmul,
  // reductions
  sum, max, min, sum_like, argmax, element_count,
  // views
  reshape, reshape_like, split_rows, same_shape, stop_gradient, broadcast_to, broadcast_like,
  // sizes
  size, broadcast_sizes,
  // movement
  transpose, slice, slice_gradient, concat, concat_gradient, pad,
  // indexing
  gather, gather_gradient, put_rows, take_along, take_along_gradient, one_hot, require_32_bits,
  // scans
  cumsum, argsort,
  // lookup
  sort_keys, find_keys,
  // custom
  custom, custom_gradient,
  // sequences
  positions, sequence_mask, zero_padding, real_steps, recurrent, recurrent_gradient,
  // rows
  standardize, standardize_gradient, label_loss, label_loss_gradient,
  // attention
  attention, attention_gradient,
  // convolution
  conv2d, conv2d_transpose, conv2d_input_gradient, conv2d_weight_gradient,
  // pooling
  max_pool, max_pool_gradient, average_pool, average_pool_gradient,
};
// clang-format on

struct TensorType {
  DType dtype = DType::f32;
  Shape shape;

  std::size_t byte_size() const { return static_cast<std::size_t>(shape.size()) * size_of(dtype); }
  bool operator==(const TensorType& other) const = default;
};

/// An op's fixed settings, each a list of integers. Real numbers such as rates are constant inputs
/// instead, so that graphs which differ only in them share one compiled plan.
class Attributes {
 public:
  using Entries = std::map<std::string, std::vector<std::int64_t>, std::less<>>;

  Attributes() = default;
  Attributes(std::initializer_list<Entries::value_type> entries) : entries_(entries) {}

  void set(const std::string& name, std::vector<std::int64_t> list);
  const std::vector<std::int64_t>& list(std::string_view name) const;
  const std::vector<std::int64_t>& list(std::string_view name, std::size_t length) const;
  std::int64_t integer(std::string_view name) const { return list(name, 1)[0]; }
  bool flag(std::string_view name) const { return integer(name) != 0; }
  const Entries& entries() const { return entries_; }

 private:
  Entries entries_;
};

/// Binding may give this to an op that draws: how many numbers come before its first.
inline constexpr const char* kSkippedDraws = "skipped";

inline std::int64_t skipped_draws(const Attributes& attributes) {
  return attributes.entries().contains(kSkippedDraws) ? attributes.integer(kSkippedDraws) : 0;
}

using TensorTypes = std::vector<TensorType>;

/// Gives an op's output types, or throws a `ShapeError`. It runs when the node is added, with open
/// sizes, and again when a run binds them. Kernels rely on it for all that they assume.
using ShapeRule = TensorTypes (*)(std::span<const TensorType> inputs, const Attributes& attributes);

/// What a gradient rule sees of its node.
struct Backward {
  std::vector<Value> inputs;
  const Attributes& attributes;
  Value output;
  Value gradient;                   ///< Of the loss, with respect to `output`.
  std::vector<Value> outputs = {};  ///< All of them, for an op that has several.
  /// For each of `outputs`; empty where the loss does not depend on it.
  std::vector<Value> gradients = {};
};

/// Gives the gradients of a node's leading inputs. Those that it leaves out or empty have none.
using GradientRule = std::vector<Value> (*)(const Backward& node);

/// Builds a fused op's outputs from other ops. That stands in for it on a back end without its
/// kernel, in ONNX files, and where it has no gradient rule.
using Decomposition = std::vector<Value> (*)(const std::vector<Value>& inputs,
                                             const Attributes& attributes);

struct OpDefinition {
  static constexpr int kVariadic = -1;
  static constexpr int kAll = 1 << 30;

  Op op;
  std::string_view name;
  int input_count;
  ShapeRule shape_rule;
  /// Null if no gradient can be taken through the op, or only through its decomposition.
  GradientRule gradient_rule = nullptr;
  /// Inputs from this position on lend only their shapes: a run does not compute them for this op.
  int data_input_count = kAll;
  Decomposition decomposition = nullptr;
};

const OpDefinition& definition_of(Op op);
const OpDefinition& definition_of(std::string_view name);

/// Whether some contents of its inputs end a run, as an index out of range does.
bool can_fail(Op op);

/// Whether it takes random numbers.
bool draws(Op op, const Attributes& attributes);

/// Applies `op`'s shape rule, after checking the number of inputs. Errors name the op.
TensorTypes infer_types(Op op, std::span<const TensorType> inputs, const Attributes& attributes);

}  // namespace covey
