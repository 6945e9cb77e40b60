// ONNX's ops that work on each element alone, in whatever order the axes are.

#include <array>
#include <numbers>

#include "graph/ops/rules.h"
#include "models/onnx/site.h"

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

Value same(const Value& x) { return x; }
Value ceiling(const Value& x) { return -floor(-x); }
Value reciprocal(const Value& x) { return 1 / x; }
Value as_float(const Value& x) { return cast(x, DType::f32); }

/// Integers go through `f32`, which is exact for sizes.
Value quotient(const Value& a, const Value& b) {
  return cast(as_float(a) / as_float(b), a.dtype());
}
Value power(const Value& a, const Value& b) {
  return cast(pow(as_float(a), as_float(b)), a.dtype());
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

/// Bounds are no weights, whatever their shape.
Value clipped(const Site& site, const Value& given) {
  const auto bound = [&](std::size_t input) {
    return site.build().network.is_weight(site.name(input))
               ? Operand(site.known(input).item())
               : Operand(reshape(site.plain(input), {}));
  };
  const Value x = site.has(1) ? maximum(given, bound(1)) : given;
  return site.has(2) ? minimum(x, bound(2)) : x;
}

Value converted(const Site& site, const Value& x) {
  const std::optional<DType> dtype = formats::dtype_of_onnx(site.integer("to", 0));
  if (!dtype) refuse(fmt::format("the type {}", site.integer("to", 0)));
  return cast(x, graph_dtype(*dtype));
}

Value converted_like(const Site& site, const Value& x) {
  const Entry& like = site.build().entry(site.name(1));
  return cast(x, like.tensor ? graph_dtype(like.tensor->dtype()) : like.laid->value.dtype());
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
    {"Abs", unary<abs>},
    {"Add", folded<add>},
    {"And", folded<logical_and>},
    {"Cast", unary<converted>, true},
    {"CastLike", unary<converted_like>},
    {"Ceil", unary<ceiling>},
    {"Clip", unary<clipped>},
    {"Cos", unary<cos>},
    {"Div", folded<quotient>},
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
    {"Identity", unary<same>, true},
    {"LeakyRelu", unary<leaky>},
    {"Less", folded<less>},
    {"LessOrEqual", folded<less_equal>},
    {"Log", unary<log>},
    {"Max", folded<maximum>},
    {"Mean", average},
    {"Min", folded<minimum>},
    {"Mul", folded<multiply>},
    {"Neg", unary<negative>},
    {"Not", unary<logical_not>},
    {"Or", folded<logical_or>},
    {"PRelu", folded<sloped>},
    {"Pow", folded<power>},
    {"Reciprocal", unary<reciprocal>},
    {"Relu", unary<relu>},
    {"Selu", unary<selu>},
    {"Sigmoid", unary<sigmoid>},
    {"Sin", unary<sin>},
    {"Softplus", unary<softplus>},
    {"Sqrt", unary<sqrt>},
    {"Sub", folded<subtract>},
    {"Sum", folded<add>},
    {"Tanh", unary<tanh>},
    {"Where", where},
});

}  // namespace

std::span<const OpImport> elementwise_ops() { return kElementwiseOps; }

}  // namespace covey::onnx
