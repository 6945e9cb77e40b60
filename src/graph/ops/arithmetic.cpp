#include <array>
#include <cmath>
#include <numbers>

#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

using Gradients = std::vector<Value>;

Gradients add_gradient(const Backward& node) {
  return unbroadcast(node, node.gradient, node.gradient);
}

Gradients subtract_gradient(const Backward& node) {
  return unbroadcast(node, node.gradient, -node.gradient);
}

Gradients multiply_gradient(const Backward& node) {
  return unbroadcast(node, node.gradient * node.inputs[1], node.gradient * node.inputs[0]);
}

Gradients divide_gradient(const Backward& node) {
  const Value scaled = node.gradient / node.inputs[1];
  return unbroadcast(node, scaled, -(scaled * node.output));
}

/// Both formulas give 0 times infinity at a base of 0, where their limits are 0.
Gradients pow_gradient(const Backward& node) {
  const Value& base = node.inputs[0];
  const Value& exponent = node.inputs[1];
  const Value by_base = select(equal(exponent, 0), 0, exponent * pow(base, exponent - 1));
  const Value by_exponent =
      select(logical_and(equal(base, 0), exponent >= 0), 0, node.output * log(base));
  return unbroadcast(node, node.gradient * by_base, node.gradient * by_exponent);
}

/// The gradient goes to the operand that was chosen, or half to each if they are equal.
Gradients pairwise_extremum_gradient(const Backward& node) {
  const Value first_share = select(equal(node.inputs[0], node.inputs[1]), 0.5,
                                   cast(equal(node.inputs[0], node.output), DType::f32));
  return unbroadcast(node, node.gradient * first_share, node.gradient * (1 - first_share));
}

Gradients remainder_gradient(const Backward& node) {
  return unbroadcast(node, node.gradient,
                     -node.gradient * floor_divide(node.inputs[0], node.inputs[1]));
}

Gradients negative_gradient(const Backward& node) { return {-node.gradient}; }

Gradients abs_gradient(const Backward& node) {
  const Value& x = node.inputs[0];
  return {node.gradient * (cast(x > 0, DType::f32) - cast(x < 0, DType::f32))};
}

Gradients floor_gradient(const Backward&) { return {}; }
Gradients sqrt_gradient(const Backward& node) { return {node.gradient * 0.5 / node.output}; }
Gradients exp_gradient(const Backward& node) { return {node.gradient * node.output}; }
Gradients expm1_gradient(const Backward& node) { return {node.gradient * exp(node.inputs[0])}; }
Gradients log_gradient(const Backward& node) { return {node.gradient / node.inputs[0]}; }
Gradients log1p_gradient(const Backward& node) { return {node.gradient / (1 + node.inputs[0])}; }
Gradients sin_gradient(const Backward& node) { return {node.gradient * cos(node.inputs[0])}; }
Gradients cos_gradient(const Backward& node) { return {-node.gradient * sin(node.inputs[0])}; }

Gradients erf_gradient(const Backward& node) {
  return {node.gradient * (2 * std::numbers::inv_sqrtpi) * exp(-square(node.inputs[0]))};
}

constexpr auto kArithmeticOps = std::array{
    OpDefinition{Op::add, "add", 2, numeric_elementwise, add_gradient},
    OpDefinition{Op::subtract, "subtract", 2, numeric_elementwise, subtract_gradient},
    OpDefinition{Op::multiply, "multiply", 2, numeric_elementwise, multiply_gradient},
    OpDefinition{Op::divide, "divide", 2, float_elementwise, divide_gradient},
    OpDefinition{Op::pow, "pow", 2, float_elementwise, pow_gradient},
    OpDefinition{Op::minimum, "minimum", 2, numeric_elementwise, pairwise_extremum_gradient},
    OpDefinition{Op::maximum, "maximum", 2, numeric_elementwise, pairwise_extremum_gradient},
    OpDefinition{Op::negative, "negative", 1, numeric_elementwise, negative_gradient},
    OpDefinition{Op::abs, "abs", 1, float_elementwise, abs_gradient},
    OpDefinition{Op::floor, "floor", 1, float_elementwise, floor_gradient},
    OpDefinition{Op::sqrt, "sqrt", 1, float_elementwise, sqrt_gradient},
    OpDefinition{Op::exp, "exp", 1, float_elementwise, exp_gradient},
    OpDefinition{Op::expm1, "expm1", 1, float_elementwise, expm1_gradient},
    OpDefinition{Op::log, "log", 1, float_elementwise, log_gradient},
    OpDefinition{Op::log1p, "log1p", 1, float_elementwise, log1p_gradient},
    OpDefinition{Op::sin, "sin", 1, float_elementwise, sin_gradient},
    OpDefinition{Op::cos, "cos", 1, float_elementwise, cos_gradient},
    OpDefinition{Op::erf, "erf", 1, float_elementwise, erf_gradient},
    OpDefinition{Op::floor_divide, "floor_divide", 2, numeric_elementwise, floor_gradient},
    OpDefinition{Op::remainder, "remainder", 2, numeric_elementwise, remainder_gradient},
};

/// `on_numbers`, or for two booleans, `on_booleans`.
Value numeric_or_logical(Op on_numbers, Op on_booleans, const Operand& a, const Operand& b) {
  const auto is_boolean = [](const Operand& each) {
    return !each.is_number() && each.value().dtype() == DType::boolean;
  };
  if (is_boolean(a) && is_boolean(b)) return add_op(on_booleans, {a.value(), b.value()});
  return add_op(on_numbers, as_numbers(a, b));
}

}  // namespace

std::span<const OpDefinition> arithmetic_ops() { return kArithmeticOps; }

Value add(const Operand& a, const Operand& b) {
  return numeric_or_logical(Op::add, Op::logical_or, a, b);
}

Value multiply(const Operand& a, const Operand& b) {
  return numeric_or_logical(Op::multiply, Op::logical_and, a, b);
}

Value minimum(const Operand& a, const Operand& b) {
  return numeric_or_logical(Op::minimum, Op::logical_and, a, b);
}

Value maximum(const Operand& a, const Operand& b) {
  return numeric_or_logical(Op::maximum, Op::logical_or, a, b);
}

Value divide(const Operand& a, const Operand& b) {
  const auto as_float = [](const Operand& each) -> Operand {
    return each.is_number() ? each : cast(each.value(), DType::f32);
  };
  const Operand dividend = as_float(a);
  return add_op(Op::divide, as_values(dividend, as_float(b)));
}

Value subtract(const Operand& a, const Operand& b) {
  return add_op(Op::subtract, as_numbers(a, b));
}

Value pow(const Operand& a, const Operand& b) {
  const bool is_of_integers =
      !a.is_number() && !a.is_open_size() && a.value().dtype() == DType::i32;
  if (!is_of_integers || !b.is_number() || b.number() < 1 || b.number() > 64 ||
      std::fmod(b.number(), 1) != 0)
    return add_op(Op::pow, as_numbers(a, b));
  return b.number() == 1 ? a.value() : a * pow(a, b.number() - 1);
}

Value floor_divide(const Operand& a, const Operand& b) {
  return add_op(Op::floor_divide, as_numbers(a, b));
}

Value remainder(const Operand& a, const Operand& b) {
  return add_op(Op::remainder, as_numbers(a, b));
}

Value clip(const Value& x, const Operand& low, const Operand& high) {
  const Value raised = select(x < low, low, x);
  return select(raised > high, high, raised);
}

Value negative(const Value& x) { return add_op(Op::negative, {x}); }
Value square(const Value& x) { return x * x; }
Value abs(const Value& x) {
  return x.dtype() == DType::i32 ? maximum(x, -x) : add_op(Op::abs, {x});
}
Value floor(const Value& x) { return add_op(Op::floor, {x}); }
Value sqrt(const Value& x) { return add_op(Op::sqrt, {x}); }
Value exp(const Value& x) { return add_op(Op::exp, {x}); }
Value expm1(const Value& x) { return add_op(Op::expm1, {x}); }
Value log(const Value& x) { return add_op(Op::log, {x}); }
Value log1p(const Value& x) { return add_op(Op::log1p, {x}); }
Value sin(const Value& x) { return add_op(Op::sin, {x}); }
Value cos(const Value& x) { return add_op(Op::cos, {x}); }
Value erf(const Value& x) { return add_op(Op::erf, {x}); }

}  // namespace covey
