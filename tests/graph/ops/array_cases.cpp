// NumPy's indexing and functions.

#include <algorithm>
#include <cmath>

#include "graph/ops/internal_ops.h"
#include "graph/ops/reference.h"

namespace covey::test {
namespace {

OpCase of_one_array(const std::string& name, const Shape& from, const Shape& to,
                    const std::function<Value(const Value&)>& op,
                    const std::function<double(const Array&, const Index&)>& element) {
  return {name,
          {from},
          [=](const Values& v) { return op(v[0]); },
          [=](const Arrays& a) {
            return tabulate(to, [&](const Index& i) { return element(a[0], i); });
          }};
}

/// In rising order, with NaN last.
Numbers sorted_column(const Array& x, std::int64_t column) {
  Numbers numbers;
  for (std::int64_t row = 0; row < x.shape[0]; ++row) numbers.push_back(x.at({row, column}));
  std::ranges::sort(numbers,
                    [](double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); });
  return numbers;
}

double python_remainder(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

}  // namespace

OpCases array_cases() {
  return {
      of_one_array(
          "subscripts", {4, 5, 6}, {3, 2, 1},
          [](const Value& x) {
            return index(x, {Slice{.stop = 0, .step = -1}, -2, Tensor({2}, {5, -1}), NewAxis()});
          },
          [](const Array& x, const Index& i) { return x.at({3 - i[0], 3, 5}); }),
      of_one_array(
          "open_sizes", {4, 3}, {3, 8},
          [](const Value& x) {
            const Size rows(x, 0);
            return reshape(tile(transpose(x), {rows / 2}), {kAny, 2 * rows}) / rows;
          },
          [](const Array& x, const Index& i) { return x.at({i[1] % 4, i[0]}) / 4; }),
      of_one_array(
          "cumsum", {3, 9, 5}, {3, 9, 5}, [](const Value& x) { return cumsum(x, 1); },
          [](const Array& x, const Index& i) {
            double sum = 0;
            for (std::int64_t step = 0; step <= i[1]; ++step) sum += x.at({i[0], step, i[2]});
            return sum;
          }),
      of_one_array(
          "sort", {37, 3}, {37, 3}, [](const Value& x) { return sort(x, 0); },
          [](const Array& x, const Index& i) { return sorted_column(x, i[1])[i[0]]; }),
      of_one_array(
          "top_k", {9, 3}, {2, 3}, [](const Value& x) { return top_k(x, 2, 0).values; },
          [](const Array& x, const Index& i) { return sorted_column(x, i[1])[8 - i[0]]; }),
      of_one_array(
          "resize_nearest", {2, 3, 4, 2}, {2, 6, 2, 2},
          [](const Value& x) { return resize(x, 6, 2, {Interpolation::nearest}); },
          [](const Array& x, const Index& i) { return x.at({i[0], i[1] / 2, 2 * i[2], i[3]}); }),
      of_one_array(
          "require_32_bits", {7}, {7},
          [](const Value& x) {
            const Value places = arange(x.graph(), Size(x, 0));
            return x + cast(require_32_bits(places, places < 7), DType::f32);
          },
          [](const Array& x, const Index& i) { return x.at(i) + static_cast<double>(i[0]); }),
      {"remainder",
       {{3, 19}, {19}},
       [](const Values& v) { return v[0] % v[1]; },
       [](const Arrays& a) {
         return elementwise({3, 19}, a,
                            [](const Numbers& x) { return python_remainder(x[0], x[1]); });
       }},
  };
}

}  // namespace covey::test
