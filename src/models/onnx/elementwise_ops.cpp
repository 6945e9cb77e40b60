// ONNX's ops that work on each element alone, in whatever order the axes are.

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

#include "graph/ops/rules.h"
#include "models/onnx/number_types.h"

namespace covey::onnx {
namespace {

/// `Function` takes the value, or the site and the value.
template <auto Function>
Outputs unary(const Site& site) {
  const Laid x = site.laid(0);
  if constexpr (std::is_invocable_v<decltype(Function), const Value&>) {
    return {{Function(x.value), x.order}};
  } else {
    return {{Function(site, x.value), x.order}};
  }
}

/// Folds all inputs from the left.
template <auto Function>
Outputs folded(const Site& site) {
  Axes order;
  const std::vector<Value> values = site.aligned(order);
  Value result = values[0];
  for (const Value& next : std::span(values).subspan(1)) result = Function(result, next);
  return {{result, order}};
}

Value as_float(const Value& x) { return cast(x, DType::f32); }

/// `folded` for arithmetic, whose integers may overflow.
template <auto Function>
Outputs arithmetic(const Site& site) {
  if (site.entry(0).dtype() == DType::f32) return folded<Function>(site);
  site.name(1);
  Axes order;
  const std::vector<Value> x = site.aligned(order);
  const Value result = Function(as_countable(x[0]), as_countable(x[1]));
  return {{in_integer_type(site, result, Function(as_float(x[0]), as_float(x[1]))), order}};
}

template <Value (*Function)(const Value&)>
Value signed_arithmetic(const Site& site, const Value& x) {
  if (x.dtype() == DType::f32) return Function(x);
  return in_integer_type(site, Function(as_countable(x)), Function(as_float(x)));
}

/// For what cannot overflow, but has no kernel for bytes.
template <auto Function>
Value on_any_numbers(const Value& a, const Value& b) {
  return cast(Function(as_countable(a), as_countable(b)), a.dtype());
}

Value same(const Value& x) { return x; }
Value ceiling(const Value& x) { return -floor(-x); }
Value reciprocal(const Value& x) { return 1 / x; }
Value is_nan(const Value& x) { return not_equal(x, x); }
Value softsign(const Value& x) { return x / (1 + abs(x)); }
Value mish(const Value& x) { return x * tanh(softplus(x)); }
Value quotient(const Value& a, const Value& b) { return truncated_quotient(a, b); }

Value larger_of(const Value& a, const Value& b) { return maximum(a, b); }
Value smaller_of(const Value& a, const Value& b) { return minimum(a, b); }

Value sign_of(const Value& x) {
  const Value numbers = as_countable(x);
  return cast(select(numbers > 0, 1, select(numbers < 0, -1, numbers * is_nan(x))), x.dtype());
}

/// Floats from 2^23 on are whole, so adding that rounds halves to the even side.
Value nearest_whole(const Value& x) {
  const Value shift = select(x < 0, -0x1p23, 0x1p23);
  return floor(select(abs(x) < 0x1p23, (x + shift) - shift, x));
}

Value is_infinite(const Site& site, const Value& x) {
  const auto is = [&](std::string_view attribute, double sign) {
    return equal(
        x, sign * (site.integer(attribute, 1) != 0 ? std::numeric_limits<double>::infinity()
                                                   : std::numeric_limits<double>::quiet_NaN()));
  };
  const Value positive = is("detect_positive", 1);
  return logical_or(positive, is("detect_negative", -1));
}

Outputs modulo(const Site& site) {
  return site.integer("fmod", 0) != 0 ? folded<on_any_numbers<truncated_remainder>>(site)
                                      : folded<on_any_numbers<covey::remainder>>(site);
}

/// An integer's power is taken by repeated squaring, since floats would round it.
Outputs power(const Site& site) {
  site.name(1);
  Axes order;
  const std::vector<Value> x = site.aligned(order);
  const Value estimate = pow(as_float(x[0]), as_float(x[1]));
  if (x[0].dtype() == DType::f32) return {{estimate, order}};
  const Value given = cast(x[1], DType::i32);
  // Beyond 32, only the powers of -1, 0 and 1 fit.
  Value exponent = select(given > 32, 32 + given % 2, given);
  Value base = as_countable(x[0]);
  Value result = x[0].graph().constant(1, DType::i32);
  for (int bit = 0; bit < 6; ++bit, exponent = floor_divide(exponent, 2), base = square(base))
    result = select(equal(exponent % 2, 1), result * base, result);
  const Value is_whole = (given >= 0) * equal(as_float(given), as_float(x[1]));
  result = select(is_whole, result, cast(estimate, DType::i32));
  const Value fits =
      select(is_whole, abs(estimate - as_float(result)) < 0x1p30, abs(estimate) < 0x1p24);
  return {{in_integer_type(site, required_to_fit(site, result, fits), estimate), order}};
}

Value sloped(const Value& x, const Value& slope) { return select(x < 0, x * slope, x); }

Value leaky(const Site& site, const Value& x) { return leaky_relu(x, site.number("alpha", 0.01F)); }
Value exponential(const Site& site, const Value& x) { return elu(x, site.number("alpha", 1)); }

Value selu(const Site& site, const Value& x) {
  return site.number("gamma", 1.05070102F) * elu(x, site.number("alpha", 1.67326319F));
}

Value hard_sigmoid(const Site& site, const Value& x) {
  return clip(x * site.number("alpha", 0.2F) + site.number("beta", 0.5F), 0, 1);
}

Value hard_swish(const Value& x) { return x * clip(x * (1.0 / 6) + 0.5, 0, 1); }

Value gaussian(const Site& site, const Value& x) {
  if (site.get<std::string>("approximate", "none") != "tanh") return gelu(x);
  constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * (0.5 + 0.5 * tanh(kSlope * (x + 0.044715 * x * x * x)));
}

/// Bounds are no weights, whatever their shape. One that no `i32` reaches is left out.
Value clipped(const Site& site, const Value& given) {
  const auto limits = [&](std::size_t input, double side) {
    if (!site.has(input)) return false;
    const std::optional<Tensor>& known = site.entry(input).tensor;
    return !known || !first_large_integer(*known) || known->item() * side < 0;
  };
  const auto bound = [&](std::size_t input) {
    return site.build().is_weight(site.name(input))
               ? Operand(site.known(input).item())
               : Operand(as_countable(reshape(site.plain(input), {})));
  };
  const Value x = limits(1, -1) ? maximum(as_countable(given), bound(1)) : as_countable(given);
  return cast(limits(2, 1) ? minimum(x, bound(2)) : x, given.dtype());
}

Value dropout(const Site& site, const Value& x) {
  if (site.has(2) && site.known(2).item() != 0) refuse("training_mode");
  return x;
}

Outputs average(const Site& site) {
  const Laid total = folded<add>(site)[0];
  return {{total.value / static_cast<double>(site.count()), total.order}};
}

Outputs where(const Site& site) {
  site.name(2);
  Axes order;
  const std::vector<Value> values = site.aligned(order);
  const Value chosen = select(values[0], values[1], values[2]);
  return {{chosen, order}};
}

constexpr auto kElementwiseOps = std::to_array<OpImport>({
    {"Abs", unary<signed_arithmetic<abs>>},
    {"Add", arithmetic<add>},
    {"And", folded<logical_and>},
    {"Cast", unary<cast_as_in_file>},
    {"CastLike", unary<cast_as_in_file>},
    {"Ceil", unary<ceiling>},
    {"Clip", unary<clipped>},
    {"Cos", unary<cos>},
    {"Div", folded<on_any_numbers<quotient>>},
    {"Dropout", unary<dropout>},
    {"Elu", unary<exponential>},
    {"Equal", folded<equal>},
    {"Erf", unary<erf>},
    {"Exp", unary<exp>},
    {"Floor", unary<floor>},
    {"Gelu", unary<gaussian>},
    {"Greater", folded<greater>},
    {"GreaterOrEqual", folded<greater_equal>},
    {"HardSigmoid", unary<hard_sigmoid>},
    {"HardSwish", unary<hard_swish>},
    {"Identity", unary<same>, 1},
    {"IsInf", unary<is_infinite>},
    {"IsNaN", unary<is_nan>},
    {"LeakyRelu", unary<leaky>},
    {"Less", folded<less>},
    {"LessOrEqual", folded<less_equal>},
    {"Log", unary<log>},
    {"Max", folded<on_any_numbers<larger_of>>},
    {"Mean", average},
    {"Min", folded<on_any_numbers<smaller_of>>},
    {"Mish", unary<mish>},
    {"Mod", modulo},
    {"Mul", arithmetic<multiply>},
    {"Neg", unary<signed_arithmetic<negative>>},
    {"Not", unary<logical_not>},
    {"Or", folded<logical_or>},
    {"PRelu", folded<sloped>},
    {"Pow", power},
    {"Reciprocal", unary<reciprocal>},
    {"Relu", unary<relu>},
    {"Round", unary<nearest_whole>},
    {"Selu", unary<selu>},
    {"Sigmoid", unary<sigmoid>},
    {"Sign", unary<sign_of>},
    {"Sin", unary<sin>},
    {"Softplus", unary<softplus>},
    {"Softsign", unary<softsign>},
    {"Sqrt", unary<sqrt>},
    {"Sub", arithmetic<subtract>},
    {"Sum", folded<add>},
    {"Tanh", unary<tanh>},
    {"Where", where},
    {"Xor", folded<not_equal>},
});

}  // namespace

std::span<const OpImport> elementwise_ops() { return kElementwiseOps; }

}  // namespace covey::onnx
