// Partial loads and stores, and functions that are right for NaN, infinite and huge arguments too,
// which Highway's own are not. Included once for each instruction set.

#if defined(COVEY_VECTOR_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef COVEY_VECTOR_MATH_INL_H
#undef COVEY_VECTOR_MATH_INL_H
#else
#define COVEY_VECTOR_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <numbers>

// Loops over registers must vanish, or the sums end up in memory.
#define COVEY_UNROLLED _Pragma("GCC unroll 9")

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Integers = hn::RebindToSigned<Floats>;
using FloatVector = hn::Vec<Floats>;
using IntegerVector = hn::Vec<Integers>;

inline constexpr auto kLanes = static_cast<std::int64_t>(hn::MaxLanes(Floats()));
inline constexpr int kRegisters = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM ? 32 : 16;
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE FloatVector splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE FloatVector load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(FloatVector vector, float* to) { hn::StoreU(vector, Floats(), to); }

/// The first `count` lanes, or all if there are fewer, and then zeros. Reads no others.
template <class T>
HWY_INLINE auto load_first(const T* from, std::int64_t count) {
  const hn::ScalableTag<T> tag;
  if (count >= kLanes) return hn::LoadU(tag, from);
#if HWY_MEM_OPS_MIGHT_FAULT || HWY_TARGET == HWY_SCALAR  // The latter loads before it masks.
  // A masked load may fault on the next page, and a load of what was just copied stalls.
  constexpr std::uintptr_t kPage = 4096;
  if (HWY_TARGET == HWY_AVX2 &&
      reinterpret_cast<std::uintptr_t>(from) % kPage <= kPage - kLanes * sizeof(T)) {
    return hn::MaskedLoad(hn::FirstN(tag, count), tag, from);
  }
  std::array<T, kLanes> lanes{};
  std::copy_n(from, count, lanes.data());
  return hn::LoadU(tag, lanes.data());
#else
  return hn::MaskedLoad(hn::FirstN(tag, count), tag, from);
#endif
}

template <class T>
HWY_INLINE void store_first(hn::Vec<hn::ScalableTag<T>> vector, std::int64_t count, T* to) {
  const hn::ScalableTag<T> tag;
  if (count >= kLanes) return hn::StoreU(vector, tag, to);
#if HWY_MEM_OPS_MIGHT_FAULT
  std::array<T, kLanes> lanes;
  hn::StoreU(vector, tag, lanes.data());
  std::copy_n(lanes.data(), count, to);
#else
  hn::BlendedStore(vector, hn::FirstN(tag, count), tag, to);
#endif
}

/// A sum along a row runs in this many chains on every processor, so that it rounds alike on all.
inline constexpr std::int64_t kChains = 16;
inline constexpr int kVectorsOfChains = kChains / kLanes;

/// Combines each lane of the lower half with its like in the upper half, until one is left.
template <class Tag, class Combine>
HWY_INLINE auto fold_lanes(Tag tag, hn::Vec<Tag> vector, const Combine& combine) {
  if constexpr (hn::MaxLanes(tag) == 1) {
    return hn::GetLane(vector);
  } else {
    const hn::Half<Tag> half;
    return fold_lanes(half, combine(hn::LowerHalf(half, vector), UpperHalf(half, vector)), combine);
  }
}

/// The same for `kChains` lanes, of which `part(i)` gives those from `i` on.
template <class Tag, class Part, class Combine>
HWY_INLINE auto fold_chains(Tag tag, const Part& part, const Combine& combine) {
  hn::Vec<Tag> parts[kVectorsOfChains];
  COVEY_UNROLLED for (int v = 0; v < kVectorsOfChains; ++v) parts[v] = part(v * kLanes);
  COVEY_UNROLLED for (int count = kVectorsOfChains / 2; count > 0; count /= 2) {
    COVEY_UNROLLED for (int v = 0; v < count; ++v) parts[v] = combine(parts[v], parts[v + count]);
  }
  return hn::Set(tag, fold_lanes(tag, parts[0], combine));
}

/// `vector` with zeros from lane `count` on.
HWY_INLINE FloatVector first_lanes(FloatVector vector, std::int64_t count) {
  return count >= kLanes ? vector : hn::IfThenElseZero(hn::FirstN(Floats(), count), vector);
}

/// The sum of the `width` elements of a row, in all lanes. `term(i)` gives the vector from `i` on.
template <class Term>
HWY_INLINE FloatVector sum_of_row(std::int64_t width, const Term& term) {
  FloatVector sums[kVectorsOfChains];
  COVEY_UNROLLED for (FloatVector& sum : sums) sum = splat(0);
  for (std::int64_t i = 0; i < width;) {
    COVEY_UNROLLED for (int v = 0; v < kVectorsOfChains; ++v, i += kLanes) sums[v] =
        hn::Add(sums[v], i < width ? first_lanes(term(i), width - i) : splat(0));
  }
  return fold_chains(
      Floats(), [&](std::int64_t i) HWY_ATTR { return sums[i / kLanes]; },
      [](auto a, auto b) HWY_ATTR { return hn::Add(a, b); });
}

HWY_INLINE IntegerVector larger(IntegerVector a, IntegerVector b) { return hn::Max(a, b); }
HWY_INLINE IntegerVector smaller(IntegerVector a, IntegerVector b) { return hn::Min(a, b); }

HWY_INLINE FloatVector larger(FloatVector a, FloatVector b) {
  return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
}

HWY_INLINE FloatVector smaller(FloatVector a, FloatVector b) {
  return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b);
}

HWY_INLINE FloatVector keep_nan(FloatVector x, FloatVector result) {
  return hn::IfThenElse(hn::IsNaN(x), x, result);
}

HWY_INLINE FloatVector clamped(FloatVector x, float low, float high) {
  return hn::Min(hn::Max(x, splat(low)), splat(high));
}

/// Past these bounds the result is 0 or overflows to infinity all the same.
HWY_INLINE FloatVector exp(FloatVector x) {
  return keep_nan(x, hn::Exp(Floats(), clamped(x, -100, 100)));
}

HWY_INLINE FloatVector expm1(FloatVector x) {
  return keep_nan(x, hn::Expm1(Floats(), clamped(x, -100, 100)));
}

HWY_INLINE FloatVector log(FloatVector x) {
  FloatVector result = hn::IfThenElse(hn::Gt(x, splat(0)), hn::Log(Floats(), x),
                                      splat(std::numeric_limits<float>::quiet_NaN()));
  result = hn::IfThenElse(hn::Eq(x, splat(0)), splat(-kInfinity), result);
  return hn::IfThenElse(hn::Eq(x, splat(kInfinity)), x, result);
}

/// The quotient makes up for the rounding of 1 + x.
HWY_INLINE FloatVector log1p(FloatVector x) {
  const FloatVector sum = hn::Add(x, splat(1));
  const FloatVector result = hn::Mul(log(sum), hn::Div(x, hn::Sub(sum, splat(1))));
  return hn::IfThenElse(hn::Or(hn::Eq(sum, splat(1)), hn::Eq(x, splat(kInfinity))), x, result);
}

HWY_INLINE FloatVector softplus(FloatVector x) {
  return hn::Add(larger(x, splat(0)), log1p(exp(hn::Neg(hn::Abs(x)))));
}

/// Coefficients come highest power first.
template <std::size_t Count>
HWY_INLINE FloatVector polynomial(FloatVector x, const std::array<float, Count>& coefficients) {
  FloatVector result = splat(coefficients[0]);
  COVEY_UNROLLED for (std::size_t i = 1; i < Count; ++i) result =
      hn::MulAdd(result, x, splat(coefficients[i]));
  return result;
}

/// eˣ + `addend`, for x from -87 to 88. That range lets it do with half the work of `exp`, and the
/// addend comes in before the small part of eˣ, so that -1 loses no digits near 0.
HWY_INLINE FloatVector exp_plus(FloatVector x, float addend) {
  constexpr std::array kSeries = {1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F};
  // Adding this rounds to a whole number, and leaves it in the low bits as a biased exponent.
  const FloatVector shift = splat(0x1.8p23F + 127);
  const FloatVector shifted = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), shift);
  const FloatVector power =
      hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(Integers(), shifted)));
  const FloatVector exponent = hn::Sub(shifted, shift);
  // ln 2 in two parts, of which the first gives an exact product.
  FloatVector rest = hn::NegMulAdd(exponent, splat(0.693359375F), x);
  rest = hn::MulAdd(exponent, splat(2.12194440e-4F), rest);
  const FloatVector growth = hn::MulAdd(hn::Mul(rest, rest), polynomial(rest, kSeries), rest);
  return hn::MulAdd(power, growth, hn::Add(power, splat(addend)));
}

HWY_INLINE FloatVector tanh(FloatVector x) {
  const FloatVector growth = exp_plus(hn::Min(hn::Abs(hn::Add(x, x)), splat(40)), -1);
  return keep_nan(x, hn::CopySignToAbs(hn::Div(growth, hn::Add(growth, splat(2))), x));
}

/// At the upper bound the quotient is denormal, and so 0.
HWY_INLINE FloatVector sigmoid(FloatVector x) {
  return keep_nan(x, hn::Div(splat(1), exp_plus(clamped(hn::Neg(x), -87, 88), 1)));
}

/// A quotient of polynomials, fitted for the least relative error up to where the result is 1.
HWY_INLINE FloatVector erf(FloatVector x) {
  constexpr std::array kAbove = {-1.2799889e-08F, 4.609252e-06F, 0.00037675962F, 0.0038386243F,
                                 0.054244F,       0.18513529F,   1.1283792F};
  constexpr std::array kBelow = {6.239935e-05F, 0.0013015261F, 0.015430054F,
                                 0.11387377F,   0.4974053F,    1.0F};
  const FloatVector size = hn::Abs(x);
  const FloatVector squared = hn::Mul(x, x);
  const FloatVector fitted =
      hn::Div(hn::Mul(size, polynomial(squared, kAbove)), polynomial(squared, kBelow));
  const auto is_one = hn::Or(hn::Gt(size, splat(3.92F)), hn::Gt(fitted, splat(1)));
  return hn::CopySign(hn::IfThenElse(is_one, splat(1), fitted), x);
}

}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
