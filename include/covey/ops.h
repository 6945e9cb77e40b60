#pragma once

// Each function adds nodes to the graph of its arguments, and throws a ShapeError at once if their
// shapes or types do not fit. Elementwise ops broadcast as NumPy does. Operands have one type,
// except that a number or a boolean takes that of the value beside it. A negative axis counts from
// the end. NaN propagates.

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <utility>
#include <vector>

#include "covey/export.h"
#include "covey/scope.h"
#include "covey/size.h"
#include "covey/value.h"

namespace covey {

/// A value, or a number that takes the type of the values beside it. Only for use as a parameter.
class COVEY_API Operand {
 public:
  Operand(Value value) : value_(std::move(value)) {}
  Operand(const Variable& variable) : value_(variable) {}
  Operand(double number) : number_(number), is_number_(true) {}
  Operand(const Size& size);

  /// For Covey's own use.
  bool is_number() const { return is_number_; }
  bool is_open_size() const { return is_open_size_; }
  const Value& value() const { return value_; }
  double number() const { return number_; }

 private:
  Value value_;
  double number_ = 0;
  bool is_number_ = false;
  bool is_open_size_ = false;
};

/// Arithmetic on `f32` or `i32`. Integers wrap around. Booleans count as 0 and 1, as `f32` beside a
/// number; but as in NumPy, the sum of two is their "or" and their product is their "and".
COVEY_API Value add(const Operand& a, const Operand& b);
COVEY_API Value subtract(const Operand& a, const Operand& b);
COVEY_API Value multiply(const Operand& a, const Operand& b);
COVEY_API Value minimum(const Operand& a, const Operand& b);
COVEY_API Value maximum(const Operand& a, const Operand& b);
COVEY_API Value clip(const Value& x, const Operand& low, const Operand& high);
COVEY_API Value negative(const Value& x);
COVEY_API Value square(const Value& x);
COVEY_API Value abs(const Value& x);

/// Python's `a // b` and `a % b`: the quotient is rounded down, and the remainder has the sign of
/// `b`. An integer that is divided by 0 gives 0.
COVEY_API Value floor_divide(const Operand& a, const Operand& b);
COVEY_API Value remainder(const Operand& a, const Operand& b);

/// The quotient of numbers of any types, as `f32`.
COVEY_API Value divide(const Operand& a, const Operand& b);

/// Arithmetic on `f32`. `pow` also raises `i32` to a small whole number.
COVEY_API Value pow(const Operand& a, const Operand& b);
COVEY_API Value floor(const Value& x);
COVEY_API Value sqrt(const Value& x);
COVEY_API Value exp(const Value& x);
COVEY_API Value expm1(const Value& x);
COVEY_API Value log(const Value& x);
COVEY_API Value log1p(const Value& x);
COVEY_API Value sin(const Value& x);
COVEY_API Value cos(const Value& x);
COVEY_API Value erf(const Value& x);

/// Activations, on `f32`. `gelu` is the exact one, x Φ(x).
COVEY_API Value relu(const Value& x);
COVEY_API Value leaky_relu(const Value& x, double slope = 0.01);
COVEY_API Value elu(const Value& x, double alpha = 1);
COVEY_API Value gelu(const Value& x);
COVEY_API Value silu(const Value& x);
COVEY_API Value sigmoid(const Value& x);
COVEY_API Value tanh(const Value& x);
COVEY_API Value softplus(const Value& x);
COVEY_API Value softmax(const Value& x, int axis = -1);
COVEY_API Value log_softmax(const Value& x, int axis = -1);

/// Comparisons, which give `boolean`s.
COVEY_API Value equal(const Operand& a, const Operand& b);
COVEY_API Value not_equal(const Operand& a, const Operand& b);
COVEY_API Value less(const Operand& a, const Operand& b);
COVEY_API Value less_equal(const Operand& a, const Operand& b);
COVEY_API Value greater(const Operand& a, const Operand& b);
COVEY_API Value greater_equal(const Operand& a, const Operand& b);

/// Logic on `boolean`s.
COVEY_API Value logical_and(const Value& a, const Value& b);
COVEY_API Value logical_or(const Value& a, const Value& b);
COVEY_API Value logical_not(const Value& x);

/// `a` where `condition` holds, and `b` elsewhere. Two numbers give `f32`.
COVEY_API Value select(const Value& condition, const Operand& a, const Operand& b);

/// `x` as another type. Going to integers drops the fraction and saturates, and NaN gives 0.
COVEY_API Value cast(const Value& x, DType dtype);

/// `x`, through which no gradient flows.
COVEY_API Value stop_gradient(const Value& x);

inline Value operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Value operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Value operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Value operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Value operator%(const Operand& a, const Operand& b) { return remainder(a, b); }
inline Value operator<(const Operand& a, const Operand& b) { return less(a, b); }
inline Value operator<=(const Operand& a, const Operand& b) { return less_equal(a, b); }
inline Value operator>(const Operand& a, const Operand& b) { return greater(a, b); }
inline Value operator>=(const Operand& a, const Operand& b) { return greater_equal(a, b); }
inline Value operator-(const Value& x) { return negative(x); }

struct MatmulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
};

/// The matrix product over the last two axes. Axes before those broadcast.
COVEY_API Value matmul(const Value& a, const Value& b, const MatmulOptions& options = {});

/// The axes of a reduction. None means all.
using Axes = std::vector<int>;

/// Reductions. With `keep_dims` the reduced axes stay, with size 1. The `sum` of booleans is `i32`,
/// and a `mean` is always `f32`. `variance` divides by the count. Ties of `max` and `min` share the
/// gradient.
COVEY_API Value sum(const Value& x, const Axes& axes = {}, bool keep_dims = false);
COVEY_API Value mean(const Value& x, const Axes& axes = {}, bool keep_dims = false);
COVEY_API Value variance(const Value& x, const Axes& axes = {}, bool keep_dims = false);
COVEY_API Value max(const Value& x, const Axes& axes = {}, bool keep_dims = false);
COVEY_API Value min(const Value& x, const Axes& axes = {}, bool keep_dims = false);

/// The `i32` position of the first largest or smallest element, or of the first NaN, along `axis`.
COVEY_API Value argmax(const Value& x, int axis = -1);
COVEY_API Value argmin(const Value& x, int axis = -1);

/// The product of the sizes that `axes` have in a run, as an `f32` scalar.
COVEY_API Value element_count(const Value& x, const Axes& axes = {});

/// The same elements under another shape, in which one size may be `kAny` to be inferred.
COVEY_API Value reshape(const Value& x, const Shape& shape);
COVEY_API Value reshape(const Value& x, const Sizes& shape);
inline Value reshape(const Value& x, std::initializer_list<Size> shape) {
  return reshape(x, Sizes(shape));
}

/// Makes one axis of all but the first.
COVEY_API Value flatten(const Value& x);

/// Inserts or removes an axis of size 1.
COVEY_API Value expand_dims(const Value& x, int axis);
COVEY_API Value squeeze(const Value& x, int axis);

/// `x` repeated to fill `shape`.
COVEY_API Value broadcast_to(const Value& x, const Shape& shape);
COVEY_API Value broadcast_to(const Value& x, const Sizes& shape);
inline Value broadcast_to(const Value& x, std::initializer_list<Size> shape) {
  return broadcast_to(x, Sizes(shape));
}

/// The result's axis i is `x`'s axis `axes[i]`. No axes reverses their order.
COVEY_API Value transpose(const Value& x, const Axes& axes = {});

/// As a `stop`, the end of the axis, however long it is.
inline constexpr std::int64_t kEnd = std::numeric_limits<std::int64_t>::max();

/// Python's `x[start:stop:step]` along `axis`, with a positive step.
COVEY_API Value slice(const Value& x, int axis, std::int64_t start, std::int64_t stop = kEnd,
                      std::int64_t step = 1);

/// Joins `values` along `axis`.
COVEY_API Value concat(const std::vector<Value>& values, int axis);

/// `x` with `value` added before and after each axis, as many times as `widths` says.
COVEY_API Value pad(const Value& x,
                    const std::vector<std::pair<std::int64_t, std::int64_t>>& widths,
                    double value = 0);

/// The entries of `axis` at the `i32` `indices`, whose axes take its place. An index out of range
/// ends the run with a `DataError`.
COVEY_API Value gather(const Value& x, const Value& indices, int axis = 0);

/// A new last axis of size `depth`, with 1 at each index and 0 elsewhere. An index out of range
/// ends the run with a `DataError`.
COVEY_API Value one_hot(const Value& indices, std::int64_t depth, DType dtype = DType::f32);

/// For `x` [batch, time, ...], each row's `i32` length: the position after its last step that is
/// not all `value`. So [1, 0, 2, 0] has length 3.
COVEY_API Value sequence_length(const Value& x, double value = 0);

/// Booleans [batch, time] for the steps of `like` [batch, time, ...], true within each row's
/// length. A length that is negative or beyond the time axis ends the run with a `DataError`.
COVEY_API Value sequence_mask(const Value& lengths, const Value& like);

/// Random `f32` numbers, uniform in [0, 1) or standard normal, drawn anew in each run. They depend
/// only on the `Session`'s seed, the scope's path, how many draws were declared there before, and
/// how many runs have drawn.
COVEY_API Value random_uniform(const Scope& scope, const Shape& shape);
COVEY_API Value random_normal(const Scope& scope, const Shape& shape);
COVEY_API Value random_uniform_like(const Scope& scope, const Value& like);
COVEY_API Value random_normal_like(const Scope& scope, const Value& like);

}  // namespace covey
