#pragma once

// Slow, plain versions of the ops in doubles, and the form of a test of one.

#include <functional>
#include <string>
#include <vector>

#include "support/expect.h"

namespace covey::test {

using Index = std::vector<std::int64_t>;

struct Array {
  Shape shape;
  Numbers values;

  /// Axes of size 1, and any more than the array has, are passed over, as in broadcasting.
  double at(const Index& index) const;
};

using Arrays = std::vector<Array>;
using Values = std::vector<Value>;

/// The array whose elements `element` gives.
Array tabulate(const Shape& shape, const std::function<double(const Index&)>& element);

/// `function` of the operands' elements at each index of `shape`.
Array elementwise(const Shape& shape, const Arrays& operands,
                  const std::function<double(const Numbers&)>& function);

/// `function` of all the elements along `axes`, which are kept with size 1.
Array reduced(const Array& x, const std::vector<int>& axes,
              const std::function<double(const Numbers&)>& function);

double total(const Numbers& values);
double average(const Numbers& values);
double largest(const Numbers& values);  ///< NaN if any is.

struct OpCase {
  std::string name;
  std::vector<Shape> shapes;
  std::function<Value(const Values&)> build;
  std::function<Array(const Arrays&)> reference;
  /// The range of the inputs.
  double low = -2;
  double high = 2;
  /// Whether the reference's slope is what the gradient must be.
  bool differentiable = true;
  double tolerance = 2e-6;
};

using OpCases = std::vector<OpCase>;

OpCases elementwise_cases();
OpCases reduction_cases();
OpCases movement_cases();
OpCases array_cases();
OpCases product_cases();
OpCases window_cases();
OpCases sequence_cases();
OpCases fused_cases();

}  // namespace covey::test
