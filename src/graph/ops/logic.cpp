// Comparisons, logic, select and cast.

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

TensorTypes comparison_type(std::span<const TensorType> inputs, const Attributes&) {
  shared_dtype(inputs);
  return {{DType::boolean, broadcast_shapes(inputs)}};
}

TensorTypes logic_type(std::span<const TensorType> inputs, const Attributes&) {
  return {{shared_dtype(inputs, {DType::boolean}), broadcast_shapes(inputs)}};
}

TensorTypes select_type(std::span<const TensorType> inputs, const Attributes&) {
  if (inputs[0].dtype != DType::boolean) {
    fail<ShapeError>("the condition must be boolean, but is {}", inputs[0].dtype);
  }
  return {{shared_dtype(inputs.subspan(1)), broadcast_shapes(inputs)}};
}

TensorTypes branch_type(std::span<const TensorType> inputs, const Attributes&) {
  if (inputs[0] != TensorType{DType::boolean, {}})
    fail<ShapeError>("the flag must be a boolean scalar");
  require_shape("the other side", inputs[2].shape, inputs[1].shape);
  return {{shared_dtype(inputs.subspan(1)), broadcast_shapes(inputs)}};
}

/// The attribute "dtype" is the position of the target here, as saved models store it.
constexpr auto kCastTargets = std::array{DType::f32, DType::i32, DType::u8, DType::boolean};

TensorTypes cast_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  const std::int64_t target = attributes.integer("dtype");
  if (target < 0 || target >= std::ssize(kCastTargets)) {
    fail<ShapeError>("graphs hold f32, i32, u8 and boolean, and no other type");
  }
  return {{kCastTargets[target], inputs[0].shape}};
}

std::vector<Value> select_gradient(const Backward& node) {
  const Value& condition = node.inputs[0];
  return {{},
          sum_like(select(condition, node.gradient, 0), node.inputs[1]),
          sum_like(select(condition, 0, node.gradient), node.inputs[2])};
}

constexpr auto kLogicOps = std::array{
    OpDefinition{Op::equal, "equal", 2, comparison_type},
    OpDefinition{Op::less, "less", 2, comparison_type},
    OpDefinition{Op::less_equal, "less_equal", 2, comparison_type},
    OpDefinition{Op::logical_and, "logical_and", 2, logic_type},
    OpDefinition{Op::logical_or, "logical_or", 2, logic_type},
    OpDefinition{Op::logical_not, "logical_not", 1, logic_type},
    OpDefinition{Op::select, "select", 3, select_type, select_gradient},
    OpDefinition{Op::branch, "branch", 3, branch_type, select_gradient},
    OpDefinition{Op::cast, "cast", 1, cast_type},
};

}  // namespace

std::span<const OpDefinition> logic_ops() { return kLogicOps; }

Value equal(const Operand& a, const Operand& b) { return add_op(Op::equal, as_values(a, b)); }
Value not_equal(const Operand& a, const Operand& b) { return logical_not(equal(a, b)); }
Value less(const Operand& a, const Operand& b) { return add_op(Op::less, as_values(a, b)); }
Value greater(const Operand& a, const Operand& b) { return less(b, a); }
Value greater_equal(const Operand& a, const Operand& b) { return less_equal(b, a); }

Value less_equal(const Operand& a, const Operand& b) {
  return add_op(Op::less_equal, as_values(a, b));
}

Value logical_and(const Value& a, const Value& b) { return add_op(Op::logical_and, {a, b}); }
Value logical_or(const Value& a, const Value& b) { return add_op(Op::logical_or, {a, b}); }
Value logical_not(const Value& x) { return add_op(Op::logical_not, {x}); }

Value select(const Value& condition, const Operand& a, const Operand& b) {
  const std::vector<Value> choices = as_values(a, b, condition);
  return add_op(Op::select, {condition, choices[0], choices[1]});
}

Value branch(const Value& flag, const Value& then, const Value& otherwise) {
  return add_op(edge_of(flag).node->op == Op::input ? Op::branch : Op::select,
                {flag, then, otherwise});
}

Value cast(const Value& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  const auto target = std::ranges::find(kCastTargets, dtype) - kCastTargets.begin();
  return add_op(Op::cast, {x}, {{"dtype", {target}}});
}

}  // namespace covey
