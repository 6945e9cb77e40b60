#include "backend/cpu/simd/reduce.h"

#include <algorithm>
#include <limits>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/reduce.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {
namespace {

template <Op Kind, class T>
struct Reduction {
  using Tag = hn::ScalableTag<T>;
  using V = hn::Vec<Tag>;

  static HWY_INLINE V neutral() {
    using Limits = std::numeric_limits<T>;
    if constexpr (Kind == Op::sum) return hn::Zero(Tag());
    if constexpr (Limits::has_infinity)
      return hn::Set(Tag(), Kind == Op::max ? -kInfinity : kInfinity);
    return hn::Set(Tag(), Kind == Op::max ? Limits::lowest() : Limits::max());
  }

  /// Also for narrower vectors. NaN wins, as in `larger`.
  template <class Vector>
  static HWY_INLINE Vector combine(Vector a, Vector b) {
    if constexpr (Kind == Op::sum) {
      return hn::Add(a, b);
    } else if constexpr (std::is_floating_point_v<T>) {
      return hn::IfThenElse(hn::Or(Kind == Op::max ? hn::Gt(a, b) : hn::Lt(a, b), hn::IsNaN(a)), a,
                            b);
    } else {
      return Kind == Op::max ? hn::Max(a, b) : hn::Min(a, b);
    }
  }

  /// Combines `count` vectors, `stride` apart, in four chains that hide each other's latency.
  static HWY_INLINE V along(const T* from, std::int64_t count, std::int64_t stride,
                            std::int64_t lanes) {
    V a = neutral();
    V b = a;
    V c = a;
    V d = a;
    for (; count >= 4; count -= 4, from += 4 * stride) {
      a = combine(a, load_first(from, lanes));
      b = combine(b, load_first(from + stride, lanes));
      c = combine(c, load_first(from + 2 * stride, lanes));
      d = combine(d, load_first(from + 3 * stride, lanes));
    }
    for (; count > 0; --count, from += stride) a = combine(a, load_first(from, lanes));
    return combine(combine(a, b), combine(c, d));
  }

  /// The result is in every lane.
  static HWY_INLINE V of_row(const T* from, std::int64_t count) {
    const auto chains_from = [&](std::int64_t lane) HWY_ATTR {
      const V whole = along(from + lane, count / kChains, kChains, kLanes);
      const std::int64_t rest = std::min(count % kChains - lane, kLanes);
      if (rest <= 0) return combine(whole, neutral());
      const V last = load_first(from + count - count % kChains + lane, rest);
      return combine(whole, hn::IfThenElse(hn::FirstN(Tag(), rest), last, neutral()));
    };
    return fold_chains(Tag(), chains_from, [](auto a, auto b) HWY_ATTR { return combine(a, b); });
  }

  static void run(const Lane* from_lanes, std::int64_t rows, std::int64_t stride,
                  std::int64_t columns, Lane* to_lanes) {
    const auto* from = reinterpret_cast<const T*>(from_lanes);
    auto* to = reinterpret_cast<T*>(to_lanes);
    if (stride == 1) {
      *to = hn::GetLane(of_row(from, rows));
      return;
    }
    for (std::int64_t column = 0; column < columns; column += kLanes) {
      store_first(along(from + column, rows, stride, columns - column), columns - column,
                  to + column);
    }
  }
};

template <class T>
ReduceFunction find_for_type(Op op) {
  if (op == Op::sum) return Reduction<Op::sum, T>::run;
  return op == Op::max ? Reduction<Op::max, T>::run : Reduction<Op::min, T>::run;
}

ReduceFunction find_reduction(Op op, DType dtype) {
  return dtype == DType::f32 ? find_for_type<float>(op) : find_for_type<std::int32_t>(op);
}

/// Rows go in short runs, so that memory is read nearly in order however many columns there are.
template <bool HasFactors>
HWY_INLINE void sum_centred_rows(const CentredColumns given, float* sums, float* products) {
  constexpr std::int64_t kRowsInRun = 8;
  constexpr std::int64_t kAhead = 1024;
  std::fill_n(sums, given.columns, 0.0F);
  std::fill_n(products, given.columns, 0.0F);
  for (std::int64_t first = 0; first < given.rows; first += kRowsInRun) {
    const std::int64_t end = std::min(first + kRowsInRun, given.rows) * given.columns;
    for (std::int64_t column = 0; column < given.columns; column += kLanes) {
      const std::int64_t lanes = given.columns - column;
      const FloatVector centre = load_first(given.centres + column, lanes);
      FloatVector sum = splat(0);
      FloatVector product = splat(0);
      for (std::int64_t at = first * given.columns + column; at < end; at += given.columns) {
        __builtin_prefetch(given.x + at + kAhead);
        if constexpr (HasFactors) __builtin_prefetch(given.factors + at + kAhead);
        const FloatVector centred = hn::Sub(load_first(given.x + at, lanes), centre);
        const FloatVector factor = HasFactors ? load_first(given.factors + at, lanes) : centred;
        sum = hn::Add(sum, factor);
        product = hn::MulAdd(factor, centred, product);
      }
      store_first(hn::Add(sum, load_first(sums + column, lanes)), lanes, sums + column);
      store_first(hn::Add(product, load_first(products + column, lanes)), lanes, products + column);
    }
  }
}

void sum_centred_columns(const CentredColumns& given, float* sums, float* products) {
  if (given.factors != nullptr) return sum_centred_rows<true>(given, sums, products);
  sum_centred_rows<false>(given, sums, products);
}

void add_into(const float* addend, std::int64_t count, float* total) {
  for (std::int64_t i = 0; i < count; i += kLanes) {
    store_first(hn::Add(load_first(total + i, count - i), load_first(addend + i, count - i)),
                count - i, total + i);
  }
}

void softmax(const float* from, std::int64_t rows, std::int64_t width, bool logarithm, float* to) {
  for (; rows > 0; --rows, from += width, to += width) {
    const FloatVector peak = Reduction<Op::max, float>::of_row(from, width);
    // The peaks' ones are counted apart, so that a logarithm near 0 keeps its digits.
    FloatVector peaks = splat(0);
    FloatVector sum = sum_of_row(width, [&](std::int64_t i) HWY_ATTR {
      const FloatVector power =
          first_lanes(exp(hn::Sub(load_first(from + i, width - i), peak)), width - i);
      const FloatVector one = hn::IfThenElseZero(hn::Eq(power, splat(1)), power);
      peaks = hn::Add(peaks, one);
      if (!logarithm) store_first(power, width - i, to + i);
      return hn::Sub(power, one);
    });
    peaks = hn::SumOfLanes(Floats(), peaks);  // Whole numbers add up alike in any order.
    sum = logarithm ? log1p(hn::Add(sum, hn::Sub(peaks, splat(1)))) : hn::Add(sum, peaks);
    for (std::int64_t i = 0; i < width; i += kLanes) {
      store_first(logarithm ? hn::Sub(hn::Sub(load_first(from + i, width - i), peak), sum)
                            : hn::Div(load_first(to + i, width - i), sum),
                  width - i, to + i);
    }
  }
}

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(find_reduction);
HWY_EXPORT(sum_centred_columns);
HWY_EXPORT(add_into);
HWY_EXPORT(softmax);

ReduceFunction reduce_function(Op op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_reduction)(op, dtype);
}

void sum_centred(const CentredColumns& given, float* sums, float* products) {
  HWY_DYNAMIC_DISPATCH(sum_centred_columns)(given, sums, products);
}

void accumulate(const float* addend, std::int64_t count, float* total) {
  HWY_DYNAMIC_DISPATCH(add_into)(addend, count, total);
}

void softmax_rows(const float* from, std::int64_t rows, std::int64_t width, bool logarithm,
                  float* to) {
  HWY_DYNAMIC_DISPATCH(softmax)(from, rows, width, logarithm, to);
}

}  // namespace covey::cpu
#endif
