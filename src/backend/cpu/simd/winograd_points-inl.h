// The transforms of winograd.h, on a vector of channels. Included once for each instruction set.

#if defined(COVEY_WINOGRAD_POINTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_WINOGRAD_POINTS_INL_H
#undef COVEY_WINOGRAD_POINTS_INL_H
#else
#define COVEY_WINOGRAD_POINTS_INL_H
#endif

#include "backend/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {

// The points are 0, ±kNear, ±kFar and infinity. These lose fewer digits than the usual 1 and 2, and
// their powers are exact.
inline constexpr float kNear = 0.6875F;
inline constexpr float kFar = 1.5F;
inline constexpr float kNear2 = kNear * kNear;
inline constexpr float kFar2 = kFar * kFar;

/// What Lagrange's polynomial of each point is divided by. It goes with the weight.
inline constexpr double kOfNear = 2.0 * kNear2 * (kNear2 - kFar2);
inline constexpr double kOfFar = 2.0 * kFar2 * (kFar2 - kNear2);
inline constexpr std::array<double, 6> kDivisors = {kNear2 * kFar2, kOfNear, kOfNear,
                                                    kOfFar,         kOfFar,  1};

/// Up to the fourth, without a loop, so that it folds once its caller's is unrolled.
HWY_INLINE constexpr float power_of(float base, int exponent) {
  const float square = exponent >= 2 ? base * base : 1;
  return square * (exponent == 4 ? square : 1) * (exponent % 2 == 1 ? base : 1);
}

/// From the cells of a patch to its points.
struct Spread {
  static constexpr int kIn = 6;
  static constexpr int kOut = 6;

  static HWY_INLINE void apply(const FloatVector* d, FloatVector* to) {
    const FloatVector product = splat(kNear2 * kFar2);
    const FloatVector sum = splat(kNear2 + kFar2);
    to[0] = hn::MulAdd(product, d[0], hn::NegMulAdd(sum, d[2], d[4]));
    to[5] = hn::MulAdd(product, d[1], hn::NegMulAdd(sum, d[3], d[5]));
    pair(d, kNear, kFar2, to + 1);
    pair(d, kFar, kNear2, to + 3);
  }

  static HWY_INLINE void pair(const FloatVector* d, float point, float other, FloatVector* to) {
    const FloatVector even = hn::NegMulAdd(splat(other), d[2], d[4]);
    const FloatVector odd = hn::NegMulAdd(splat(other), d[1], d[3]);
    to[0] = hn::MulAdd(splat(point), odd, even);
    to[1] = hn::NegMulAdd(splat(point), odd, even);
  }
};

/// From the coefficients of a polynomial to its values at the points.
template <int Count>
struct Evaluate {
  static constexpr int kIn = Count;
  static constexpr int kOut = 6;

  static HWY_INLINE void apply(const FloatVector* c, FloatVector* to) {
    to[0] = c[0];
    to[5] = c[Count - 1];
    pair(c, kNear, to + 1);
    pair(c, kFar, to + 3);
  }

  static HWY_INLINE void pair(const FloatVector* c, float point, FloatVector* to) {
    FloatVector even = c[0];
    FloatVector odd = c[1];
    COVEY_UNROLLED for (int i = 2; i < Count; ++i) {
      FloatVector& part = i % 2 == 0 ? even : odd;
      part = hn::MulAdd(splat(power_of(point, i - i % 2)), c[i], part);
    }
    to[0] = hn::MulAdd(splat(point), odd, even);
    to[1] = hn::NegMulAdd(splat(point), odd, even);
  }
};

/// The transpose of `Evaluate`.
template <int Count>
struct Collect {
  static constexpr int kIn = 6;
  static constexpr int kOut = Count;

  static HWY_INLINE void apply(const FloatVector* m, FloatVector* to) {
    const FloatVector near[2] = {hn::Add(m[1], m[2]), hn::Sub(m[1], m[2])};
    const FloatVector far[2] = {hn::Add(m[3], m[4]), hn::Sub(m[3], m[4])};
    to[0] = hn::Add(hn::Add(near[0], far[0]), m[0]);
    COVEY_UNROLLED for (int i = 1; i < Count; ++i) {
      const FloatVector factor = splat(power_of(kFar, i));
      const FloatVector rest =
          i == Count - 1 ? hn::MulAdd(factor, far[i % 2], m[5]) : hn::Mul(factor, far[i % 2]);
      to[i] = hn::MulAdd(splat(power_of(kNear, i)), near[i % 2], rest);
    }
  }
};

/// Applies `Transform` to the columns and then to the rows of what `from.get` gives.
template <class Transform, class From, class To>
HWY_INLINE void transform_square(const From& from, To& to) {
  FloatVector middle[Transform::kOut][Transform::kIn];
  COVEY_UNROLLED for (int x = 0; x < Transform::kIn; ++x) {
    FloatVector column[Transform::kIn];
    FloatVector result[Transform::kOut];
    COVEY_UNROLLED for (int y = 0; y < Transform::kIn; ++y) column[y] = from.get(y, x);
    Transform::apply(column, result);
    COVEY_UNROLLED for (int y = 0; y < Transform::kOut; ++y) middle[y][x] = result[y];
  }
  COVEY_UNROLLED for (int y = 0; y < Transform::kOut; ++y) {
    FloatVector result[Transform::kOut];
    Transform::apply(middle[y], result);
    COVEY_UNROLLED for (int x = 0; x < Transform::kOut; ++x) to.put(y, x, result[x]);
  }
}

/// A vector at each of the 36 points; those of a weight are `Scaled`.
template <bool Scaled>
struct Points {
  float* first;
  std::int64_t stride;

  static HWY_INLINE FloatVector scaled(int y, int x, FloatVector values) {
    return Scaled ? hn::Mul(values, splat(static_cast<float>(1 / (kDivisors[y] * kDivisors[x]))))
                  : values;
  }
  HWY_INLINE FloatVector get(int y, int x) const {
    return scaled(y, x, load(first + (6 * y + x) * stride));
  }
  HWY_INLINE void put(int y, int x, FloatVector values) const {
    store(scaled(y, x, values), first + (6 * y + x) * stride);
  }
};

/// A square of cells within an array, of which only some may exist.
struct Square {
  float* array;
  std::int64_t first;
  std::int64_t row_stride;
  std::int64_t column_stride;
  std::int64_t lanes;
  /// A bit for each that exists.
  unsigned rows = ~0U;
  unsigned columns = ~0U;
};

/// Unless they are `Full`, vectors may be cut short by the last channel.
template <bool Full>
struct Cells : Square {
  /// Of all that was put.
  FloatVector squares = splat(0);

  HWY_INLINE bool has(int y, int x) const {
    return (rows >> y & 1) != 0 && (columns >> x & 1) != 0;
  }
  HWY_INLINE float* at(int y, int x) const {
    return array + (first + y * row_stride + x * column_stride);
  }

  HWY_INLINE FloatVector get(int y, int x) const {
    return has(y, x) ? load_first(at(y, x), Full ? kLanes : lanes) : splat(0);
  }
  HWY_INLINE void put(int y, int x, FloatVector values) {
    if (!has(y, x)) return;
    store_first(values, Full ? kLanes : lanes, at(y, x));
    squares = hn::MulAdd(values, values, squares);
  }
};

}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
