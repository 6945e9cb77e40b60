#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "covey/covey.h"

namespace covey {

inline void PrintTo(const Shape& shape, std::ostream* stream) { *stream << to_string(shape); }

namespace test {

using Numbers = std::vector<double>;

Numbers numbers(const Tensor& tensor);

/// An `f32` tensor.
Tensor floats(const Shape& shape, const Numbers& values);

/// Uniform `f32` numbers, the same for the same seed.
Tensor random_floats(const Shape& shape, unsigned seed, double low = -1, double high = 1);

/// Each element within `tolerance` × (1 + its magnitude). NaN and infinities must match, and a
/// number too large for `f32` counts as an infinity.
testing::AssertionResult close(const Numbers& found, const Numbers& expected,
                               double tolerance = 1e-6);

testing::AssertionResult same_bits(const NamedTensors& a, const NamedTensors& b);

testing::AssertionResult contains(const std::string& text, const std::string& part);

/// A value that needs no input, in a new session.
Tensor evaluate(const Value& value, std::int64_t seed = 0);

/// Whether `function` throws an `ErrorType` with `part` in its message.
template <class ErrorType>
testing::AssertionResult throws(const std::function<void()>& function, const std::string& part) {
  try {
    function();
  } catch (const ErrorType& error) {
    return contains(error.what(), part);
  }
  return testing::AssertionFailure() << "nothing was thrown; expected: " << part;
}

}  // namespace test
}  // namespace covey

#define EXPECT_ERROR(ErrorType, statement, part) \
  EXPECT_TRUE(::covey::test::throws<ErrorType>([&] { static_cast<void>(statement); }, part))
