#include <algorithm>
#include <cmath>

#include "graph/ops/internal_ops.h"
#include "graph/ops/reference.h"

namespace covey::test {
namespace {

using Reduce = Value (*)(const Value&, const Axes&, bool);
using Formula = std::function<double(const Numbers&)>;

Numbers mapped(Numbers values, const std::function<double(double)>& function) {
  std::ranges::transform(values, values.begin(), function);
  return values;
}

double smallest(const Numbers& values) { return -largest(mapped(values, std::negate())); }

double spread(const Numbers& values) {
  const double centre = average(values);
  return average(mapped(values, [&](double x) { return (x - centre) * (x - centre); }));
}

double position_of(const Numbers& values, double wanted) {
  return static_cast<double>(
      std::ranges::find_if(values, [&](double x) { return x == wanted || std::isnan(x); }) -
      values.begin());
}

OpCase reduction(const std::string& name, Reduce op, const Formula& formula, const Shape& shape,
                 const Axes& axes) {
  return {name,
          {shape},
          [=](const Values& v) { return op(v[0], axes, true); },
          [=](const Arrays& a) { return reduced(a[0], axes, formula); },
          -1,
          2};
}

OpCase position(const std::string& name, bool of_smallest, int axis) {
  return {name,
          {{5, 7, 19}},
          [=](const Values& v) {
            return expand_dims((of_smallest ? argmin : argmax)(floor(v[0]), axis), axis);
          },
          [=](const Arrays& a) {
            return reduced(a[0], {axis}, [&](const Numbers& values) {
              const Numbers whole = mapped(values, [](double x) { return std::floor(x); });
              return position_of(whole, of_smallest ? smallest(whole) : largest(whole));
            });
          },
          -4,
          4,
          false};
}

OpCase soft_case(const std::string& name, bool logarithm, const Shape& shape, int axis) {
  return {name,
          {shape},
          [=](const Values& v) { return (logarithm ? log_softmax : softmax)(v[0], axis); },
          [=](const Arrays& a) {
            const Array shifted = elementwise(shape, {a[0], reduced(a[0], {axis}, largest)},
                                              [](const Numbers& x) { return x[0] - x[1]; });
            const Array sums = reduced(shifted, {axis}, [](const Numbers& x) {
              return total(mapped(x, [](double e) { return std::exp(e); }));
            });
            return elementwise(shape, {shifted, sums}, [&](const Numbers& x) {
              return logarithm ? x[0] - std::log(x[1]) : std::exp(x[0]) / x[1];
            });
          },
          -5,
          5,
          true,
          5e-6};
}

OpCase batch_normalize_case(const std::string& name, const Shape& shape) {
  const auto build = [](const Values& v) {
    const Values statistics = moments(v[0]);
    return batch_normalize(v[0], statistics[0], 1 / sqrt(statistics[1]), v[1], v[2]);
  };
  const auto reference = [=](const Arrays& a) {
    // A variance that f32 cannot hold is infinite.
    const Array variances = reduced(a[0], {0, 1}, [](const Numbers& x) {
      return static_cast<float>(spread(x)) * 1.0 == INFINITY ? INFINITY : spread(x);
    });
    return elementwise(
        shape, {a[0], reduced(a[0], {0, 1}, average), variances, a[1], a[2]},
        [](const Numbers& x) { return (x[0] - x[1]) / std::sqrt(x[2]) * x[3] + x[4]; });
  };
  return {name, {shape, {shape[-1]}, {shape[-1]}}, build, reference};
}

OpCase integer_case() {
  return {"integer_reductions",
          {{37, 21}},
          [](const Values& v) {
            const Value whole = cast(cast(v[0], DType::u8), DType::i32);
            return sum(whole, {0}, true) + sum(max(whole, {1})) - min(-whole);
          },
          [](const Arrays& a) {
            const Array whole{a[0].shape, mapped(a[0].values, [](double x) {
                                return std::isnan(x) ? 0 : std::clamp(std::trunc(x), 0.0, 255.0);
                              })};
            const double rest = total(reduced(whole, {1}, largest).values) + largest(whole.values);
            return reduced(whole, {0}, [&](const Numbers& x) { return total(x) + rest; });
          },
          0,
          200,
          false};
}

}  // namespace

OpCases reduction_cases() {
  OpCases cases = {
      reduction("sum_of_a_long_row", sum, total, {40003}, {0}),
      reduction("sum_of_long_columns", sum, total, {2, 4099, 3}, {1}),
      reduction("sum_of_wide_rows", sum, total, {3, 2051}, {0}),
      reduction("sum_of_nothing", sum, total, {3, 0}, {1}),
      reduction("max_of_a_long_row", max, largest, {40003}, {0}),
      position("argmax_of_rows", false, 2),
      position("argmax_of_columns", false, 0),
      position("argmin", true, 1),
      soft_case("softmax", false, {7, 10}, 1),
      soft_case("softmax_of_columns", false, {19, 3, 2}, 0),
      soft_case("log_softmax", true, {3, 37}, 1),
      batch_normalize_case("batch_normalize", {3, 5, 19}),
      batch_normalize_case("batch_normalize_in_chunks", {3, 700, 17}),
      integer_case(),
      {"sum_without_kept_axes",
       {{3, 5, 7}},
       [](const Values& v) { return sum(v[0], {-1, 0}); },
       [](const Arrays& a) { return Array{{5}, reduced(a[0], {0, 2}, total).values}; }},
  };
  const std::vector<std::pair<std::string, Axes>> choices = {
      {"first", {0}}, {"middle", {1}}, {"last", {2}}, {"outer", {0, 2}}, {"all", {0, 1, 2}}};
  for (const auto& [name, axes] : choices) {
    const Shape shape{5, 7, 19};
    cases.insert(cases.end(), {reduction("sum_" + name, sum, total, shape, axes),
                               reduction("mean_" + name, mean, average, shape, axes),
                               reduction("max_" + name, max, largest, shape, axes),
                               reduction("min_" + name, min, smallest, shape, axes),
                               reduction("variance_" + name, variance, spread, shape, axes)});
  }
  return cases;
}

}  // namespace covey::test
