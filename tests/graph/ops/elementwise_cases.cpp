#include <algorithm>
#include <cmath>

#include "graph/ops/internal_ops.h"
#include "graph/ops/reference.h"

namespace covey::test {
namespace {

using Binary = Value (*)(const Operand&, const Operand&);

OpCase unary(const std::string& name, const std::function<Value(const Value&)>& op,
             const std::function<double(double)>& formula, double low = -4, double high = 4) {
  return {name,
          {{7, 83}},
          [=](const Values& v) { return op(v[0]); },
          [=](const Arrays& a) {
            return elementwise(a[0].shape, a, [&](const Numbers& x) { return formula(x[0]); });
          },
          low,
          high};
}

OpCase flat(OpCase op_case) {
  op_case.differentiable = false;
  return op_case;
}

OpCase binary(const std::string& name, Binary op,
              const std::function<double(double, double)>& formula, double low = -2,
              const std::vector<Shape>& shapes = {{5, 1, 19}, {3, 1}, {5, 3, 19}}) {
  return {name,
          {shapes[0], shapes[1]},
          [=](const Values& v) { return op(v[0], v[1]); },
          [=](const Arrays& a) {
            return elementwise(shapes[2], a, [&](const Numbers& x) { return formula(x[0], x[1]); });
          },
          low};
}

/// Rounding makes some of the operands equal.
OpCase comparison(const std::string& name, Binary op,
                  const std::function<bool(double, double)>& holds, DType dtype) {
  const auto rounded = [=](double x) {
    return dtype == DType::f32 ? std::floor(x)
           : std::isnan(x)     ? 0
                               : std::clamp(std::floor(x), -0x1p31, 0x1p31 - 1);
  };
  OpCase op_case = flat(binary(name + "_" + to_string(dtype), op,
                               [=](double a, double b) { return holds(rounded(a), rounded(b)); }));
  op_case.build = [=](const Values& v) {
    return op(cast(floor(v[0]), dtype), cast(floor(v[1]), dtype));
  };
  return op_case;
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

OpCases unary_cases() {
  return {
      unary("negative", negative, [](double x) { return -x; }),
      unary("square", square, [](double x) { return x * x; }),
      unary("abs", abs, [](double x) { return std::abs(x); }),
      unary("floor", floor, [](double x) { return std::floor(x); }),
      unary(
          "sqrt", sqrt, [](double x) { return std::sqrt(x); }, 0.01),
      unary("exp", exp, [](double x) { return std::exp(x); }),
      flat(unary(
          "exp_to_its_limits", exp, [](double x) { return std::exp(x); }, -110, 110)),
      unary("expm1", expm1, [](double x) { return std::expm1(x); }),
      flat(unary(
          "expm1_to_its_limits", expm1, [](double x) { return std::expm1(x); }, -110, 110)),
      flat(unary(
          "expm1_near_zero", [](const Value& x) { return expm1(x * 1e-6) * 1e6; },
          [](double x) { return std::expm1(x * 1e-6) * 1e6; })),
      unary(
          "log", log, [](double x) { return std::log(x); }, 0.01),
      unary(
          "log1p", log1p, [](double x) { return std::log1p(x); }, -0.9),
      unary(
          "sin", sin, [](double x) { return std::sin(x); }, -200, 200),
      unary(
          "cos", cos, [](double x) { return std::cos(x); }, -200, 200),
      unary("erf", erf, [](double x) { return std::erf(x); }),
      unary("relu", relu, [](double x) { return x <= 0 ? 0 : x; }),
      unary(
          "leaky_relu", [](const Value& x) { return leaky_relu(x, 0.1); },
          [](double x) { return x > 0 ? x : 0.1 * x; }),
      unary(
          "elu", [](const Value& x) { return elu(x, 0.5); },
          [](double x) { return x > 0 ? x : 0.5 * std::expm1(x); }),
      unary("gelu", gelu, [](double x) { return x * std::erfc(-x / std::sqrt(2)) / 2; }),
      unary("silu", silu, [](double x) { return x * logistic(x); }),
      unary("sigmoid", sigmoid, logistic, -10, 10),
      unary("tanh", tanh, [](double x) { return std::tanh(x); }),
      unary(
          "softplus", softplus, [](double x) { return x > 50 ? x : std::log1p(std::exp(x)); }, -20,
          20),
      unary(
          "clip", [](const Value& x) { return clip(x, -1, 2); },
          [](double x) { return std::clamp(x, -1.0, 2.0); }),
      flat(unary("stop_gradient", stop_gradient, [](double x) { return x; })),
      flat(unary(
          "cast_to_i32", [](const Value& x) { return cast(x, DType::i32); },
          [](double x) {
            return std::isnan(x) ? 0 : std::clamp(std::trunc(x), -0x1p31, 0x1p31 - 1);
          })),
      flat(unary(
          "cast_to_u8_and_back",
          [](const Value& x) { return cast(cast(x, DType::u8), DType::f32); },
          [](double x) { return std::isnan(x) ? 0 : std::clamp(std::trunc(x), 0.0, 255.0); }, -100,
          400)),
      flat(unary(
          "cast_to_boolean", [](const Value& x) { return cast(floor(x), DType::boolean); },
          [](double x) { return std::floor(x) != 0; })),
      flat(unary(
          "logic",
          [](const Value& x) { return logical_or(logical_and(x > 0, logical_not(x > 1)), x < -2); },
          [](double x) { return (x > 0 && x <= 1) || x < -2; })),
      flat(unary(
          "integer_arithmetic",
          [](const Value& x) {
            const Value i = cast(cast(x, DType::u8), DType::i32);
            return maximum(minimum(-(i * i) + 3 * i - 7, -20), -900);
          },
          [](double x) {
            const double i = std::isnan(x) ? 0 : std::clamp(std::trunc(x), 0.0, 255.0);
            return std::clamp(-i * i + 3 * i - 7, -900.0, -20.0);
          },
          0, 40)),
  };
}

OpCases binary_cases() {
  const auto product = [](double a, double b) { return a * b; };
  OpCases cases = {
      binary("add", add, std::plus()),
      binary("subtract", subtract, std::minus()),
      binary("multiply", multiply, product),
      binary("divide", divide, std::divides(), 0.3),
      binary(
          "pow", pow, [](double a, double b) { return std::pow(a, b); }, 0.3),
      binary("maximum", maximum, [](double a, double b) { return largest({a, b}); }),
      binary("minimum", minimum, [](double a, double b) { return -largest({-a, -b}); }),
      binary("broadcast_scalars", multiply, product, -2, {{}, {}, {}}),
      binary("broadcast_one_number", multiply, product, -2, {{1, 1}, {1031}, {1, 1031}}),
      binary("broadcast_short_rows", multiply, product, -2, {{701, 3}, {3}, {701, 3}}),
      binary("broadcast_long_rows", multiply, product, -2, {{3, 1, 613}, {2, 613}, {3, 2, 613}}),
      binary("broadcast_columns", multiply, product, -2, {{3, 1}, {3, 613}, {3, 613}}),
      binary("broadcast_alternating", multiply, product, -2,
             {{2, 1, 3, 1}, {5, 1, 7}, {2, 5, 3, 7}}),
      binary("broadcast_to_nothing", multiply, product, -2, {{0, 3}, {3}, {0, 3}}),
      binary("broadcast_over_tiles", multiply, product, -2, {{1201, 37}, {37}, {1201, 37}}),
  };
  for (const DType dtype : {DType::f32, DType::i32}) {
    cases.insert(cases.end(),
                 {comparison("equal", equal, std::equal_to(), dtype),
                  comparison("not_equal", not_equal, std::not_equal_to(), dtype),
                  comparison("less", less, std::less(), dtype),
                  comparison("less_equal", less_equal, std::less_equal(), dtype),
                  comparison("greater", greater, std::greater(), dtype),
                  comparison("greater_equal", greater_equal, std::greater_equal(), dtype)});
  }
  return cases;
}

OpCase select_case() {
  return {"select",
          {{5, 1}, {5, 19}, {19}},
          [](const Values& v) { return select(v[0] > 0, v[1], v[2]); },
          [](const Arrays& a) {
            return elementwise({5, 19}, a, [](const Numbers& x) { return x[0] > 0 ? x[1] : x[2]; });
          }};
}

OpCase adam_case() {
  const auto build = [](const Values& v) {
    const auto rate = [&](double value) { return v[0].graph().constant(value); };
    return concat(
        adam_step(v[0], v[1], v[2], v[3], {rate(0.1), rate(0.01), rate(0.5), rate(2), rate(0.001)}),
        0);
  };
  const auto reference = [](const Arrays& a) {
    return tabulate({3, 37}, [&](const Index& i) {
      const double first = 0.9 * a[2].at(i) + 0.1 * a[1].at(i);
      const double second = 0.99 * a[3].at(i) + 0.01 * a[1].at(i) * a[1].at(i);
      return Numbers{a[0].at(i) - 0.5 * first / (2 * std::sqrt(second) + 0.001), first,
                     second}[i[0]];
    });
  };
  return flat({"adam", std::vector<Shape>(4, {1, 37}), build, reference, 0.1});
}

}  // namespace

OpCases elementwise_cases() {
  OpCases cases = unary_cases();
  for (const OpCase& op_case : binary_cases()) cases.push_back(op_case);
  cases.insert(cases.end(), {select_case(), adam_case()});
  return cases;
}

}  // namespace covey::test
