// Half or more of what a ReLU, a dropout or a picture on a black ground gives is zero. This kernel
// keeps one row of the result in registers, and so can leave out each term whose factor is zero.

#include "backend/cpu/simd/sparse_gemm.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/sparse_gemm.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {
namespace {

// A panel must be eight vectors wide: with fewer, each sum would wait for its own last term.
#if HWY_TARGET == HWY_AVX2

constexpr int kVectors = kGemmColumns / kLanes;
using Sums = FloatVector[kVectors];  // GCC would keep parts of a std::array in memory.

/// For each stretch of a layer's depth, and each row, a bit for each element that is not zero.
constexpr std::int64_t kStretch = 32;
using Terms = std::array<std::array<std::uint32_t, kGemmMostRows>, kGemmDepth / kStretch>;

bool lies_by_rows(const Gemm& product) { return product.a_depth_stride == 1; }

HWY_INLINE auto is_zero(FloatVector x) { return hn::Eq(x, hn::Zero(Floats())); }

/// Judges by some vectors that are scattered over `a`. The costs are shares of `gemm`'s time: a
/// term loads its own part of `b`, `b` is packed for all rows, and `a` is searched for all columns.
bool is_worthwhile(const Gemm& product, bool in_place) {
  constexpr std::int64_t kProbes = 32;
  const bool by_rows = lies_by_rows(product);
  const std::int64_t lines = by_rows ? product.rows : product.depth;
  const std::int64_t starts = (by_rows ? product.depth : product.rows) - kLanes;
  const std::int64_t stride = by_rows ? product.a_row_stride : product.a_depth_stride;
  std::size_t zeros = 0;
  for (std::int64_t probe = 0; probe < kProbes; ++probe) {
    const float* line = product.a + probe * lines / kProbes * stride;
    zeros += hn::CountTrue(Floats(), is_zero(load(line + probe * 13 % kProbes * starts / kProbes)));
  }
  const double density = 1 - static_cast<double>(zeros) / (kProbes * kLanes);
  return 1.4 * density + (in_place ? 2 : 5) / static_cast<double>(product.rows) +
             5 / static_cast<double>(product.columns) <
         1;
}

HWY_INLINE std::uint32_t terms_among(FloatVector x) {
  std::array<std::uint8_t, 8> zeros;
  hn::StoreMaskBits(Floats(), is_zero(x), zeros.data());
  return zeros[0] ^ 0xFFU;
}

void find_terms_by_rows(const Gemm& layer, Terms& terms) {
  const Pieces stretches{layer.depth, kStretch};
  for (std::int64_t row = 0; row < layer.rows; ++row) {
    for (std::int64_t stretch = 0; stretch < stretches.count(); ++stretch) {
      const float* a = layer.a + row * layer.a_row_stride + stretches.first(stretch);
      const std::int64_t depth = stretches.length(stretch);
      std::uint32_t found = 0;
      if (depth == kStretch) {
        COVEY_UNROLLED for (int step = 0; step < kStretch; step += kLanes) found |=
            terms_among(load(a + step)) << step;
      } else {
        for (int step = 0; step < depth; step += kLanes)
          found |= terms_among(load_first(a + step, depth - step)) << step;
      }
      terms[stretch][row] = found;
    }
  }
}

/// A lane for each row, into which bits are shifted from the last step to the first.
void find_terms_by_columns(const Gemm& layer, Terms& terms) {
  const Pieces stretches{layer.depth, kStretch};
  for (std::int64_t stretch = 0; stretch < stretches.count(); ++stretch) {
    for (std::int64_t next = 0; next < layer.rows; next += kLanes) {
      const std::int64_t row = std::min(next, layer.rows - kLanes);
      const float* a = layer.a + row + stretches.first(stretch) * layer.a_depth_stride;
      IntegerVector zeros = hn::Set(Integers(), -1);
      COVEY_UNROLLED for (std::int64_t step = stretches.length(stretch) - 1; step >= 0; --step) {
        const auto zero = hn::VecFromMask(Floats(), is_zero(load(a + step * layer.a_depth_stride)));
        zeros = hn::Sub(hn::Add(zeros, zeros), hn::BitCast(Integers(), zero));
      }
      hn::StoreU(hn::Not(zeros), Integers(), reinterpret_cast<std::int32_t*>(&terms[stretch][row]));
    }
  }
}

/// Zero times what is not finite is NaN, so such a panel's terms cannot be left out.
bool pack_if_finite(const Gemm& panel, float* packed) {
  Sums sums;
  COVEY_UNROLLED for (FloatVector& sum : sums) sum = hn::Zero(Floats());
  const float* b = panel.b;
  const std::int64_t stride = panel.b_stride;
  for (std::int64_t left = panel.depth; left > 0; --left, b += stride, packed += kGemmColumns) {
    Sums row;
    COVEY_UNROLLED for (int v = 0; v < kVectors; ++v) row[v] = load(b + v * kLanes);
    COVEY_UNROLLED for (int v = 0; v < kVectors; ++v) {
      sums[v] = hn::Add(sums[v], row[v]);
      store(row[v], packed + v * kLanes);
    }
  }
  COVEY_UNROLLED for (int v = 1; v < kVectors; ++v) sums[0] = hn::Add(sums[0], sums[v]);
  return hn::AllTrue(Floats(), hn::IsFinite(sums[0]));
}

bool is_finite(const float* values, std::int64_t rows, std::int64_t stride) {
  FloatVector sum = hn::Zero(Floats());
  for (; rows > 0; --rows, values += stride) {
    COVEY_UNROLLED for (int v = 0; v < kGemmWholeColumns / kLanes; v += 2) sum =
        hn::Add(sum, hn::Add(load(values + v * kLanes), load(values + (v + 1) * kLanes)));
  }
  return hn::AllTrue(Floats(), hn::IsFinite(sum));
}

/// Adds the terms of two stretches from `step` on, since the end of each such loop is mispredicted.
/// `b` has `Width` columns and no gaps.
template <std::int64_t Width>
HWY_INLINE void add_terms(const Gemm& layer, std::int64_t depth, const Terms& terms,
                          std::int64_t row, std::int64_t step, const float* b, Sums& sums) {
  const float* a = layer.a + row * layer.a_row_stride + step * layer.a_depth_stride;
  const std::uint64_t later = step + kStretch < depth ? terms[step / kStretch + 1][row] : 0;
  b += step * Width;
  asm("" : "+r"(a), "+r"(b));  // Or GCC takes them apart into more registers than there are.
  for (std::uint64_t left = terms[step / kStretch][row] | later << kStretch; left != 0;
       left &= left - 1) {
    const std::int64_t term = std::countr_zero(left);
    const FloatVector factor = splat(a[term * layer.a_depth_stride]);
    const float* others = b + term * Width;
    COVEY_UNROLLED for (int v = 0; v < kVectors; ++v) sums[v] =
        hn::MulAdd(factor, load(others + v * kLanes), sums[v]);
  }
}

HWY_INLINE void write_sums(Sums& sums, float* c, bool adds) {
  COVEY_UNROLLED for (int v = 0; v < kVectors; ++v) sums[v] =
      hn::Add(sums[v], adds ? load(c + v * kLanes) : splat(0));
  COVEY_UNROLLED for (int v = 0; v < kVectors; ++v) store(sums[v], c + v * kLanes);
}

/// A depth of one stretch, as a weight's gradient has for a small batch, gains a tenth from code of
/// its own.
template <bool IsShallow>
HWY_NOINLINE void multiply_panel(const Gemm panel, const Terms& terms, const float* packed,
                                 bool adds_to_c) {
  const std::int64_t depth = IsShallow ? kStretch : panel.depth;
  for (std::int64_t row = 0; row < panel.rows; ++row) {
    Sums sums;
    COVEY_UNROLLED for (FloatVector& sum : sums) sum = hn::Zero(Floats());
    for (std::int64_t step = 0; step < depth; step += 2 * kStretch)
      add_terms<kGemmColumns>(panel, depth, terms, row, step, packed, sums);
    write_sums(sums, panel.c + row * panel.c_stride, adds_to_c);
  }
}

/// Returns whether `b` is finite.
bool multiply_packed(Gemm layer, const Terms& terms, float* scratch, bool adds_to_c) {
  const auto multiply = layer.depth <= kStretch ? multiply_panel<true> : multiply_panel<false>;
  for (; layer.columns > 0; layer.columns -= kGemmColumns) {
    if (!pack_if_finite(layer, scratch)) return false;
    multiply(layer, terms, scratch, adds_to_c);
    layer.b += kGemmColumns;
    layer.c += kGemmColumns;
  }
  return true;
}

/// For so few rows that packing `b` would take a fifth of the time. Half a layer of it fills the L1
/// cache, and the sums wait in `halfway` for the other half. Returns whether the rows of `b` that
/// no term has read are finite; any other that is not shows in `c`.
HWY_NOINLINE bool multiply_in_place(const Gemm& given, const Terms& terms, float* halfway,
                                    bool adds_to_c) {
  Gemm layer = given;
  layer.a_depth_stride = 1;  // As it is, but now the compiler knows.
  for (std::int64_t step = 0; step < layer.depth; step += 2 * kStretch) {
    const bool is_last = step + 2 * kStretch >= layer.depth;
    for (std::int64_t row = 0; row < layer.rows; ++row) {
      for (std::int64_t column = 0; column < kGemmWholeColumns; column += kGemmColumns) {
        float* waiting = halfway + row * kGemmWholeColumns + column;
        Sums sums;
        COVEY_UNROLLED for (int v = 0; v < kVectors; ++v) sums[v] =
            step == 0 ? hn::Zero(Floats()) : load(waiting + v * kLanes);
        add_terms<kGemmWholeColumns>(layer, layer.depth, terms, row, step, layer.b + column, sums);
        write_sums(sums, is_last ? layer.c + row * layer.c_stride + column : waiting,
                   is_last && adds_to_c);
      }
    }
  }
  for (std::int64_t first = 0; first < layer.depth; first += kStretch) {
    std::uint64_t unread = (std::uint64_t{1} << std::min(kStretch, layer.depth - first)) - 1;
    for (std::int64_t row = 0; row < layer.rows; ++row) unread &= ~terms[first / kStretch][row];
    for (; unread != 0; unread &= unread - 1) {
      if (!is_finite(layer.b + (first + std::countr_zero(unread)) * layer.b_stride, 1, 0))
        return false;
    }
  }
  return true;
}

std::int64_t multiply_sparse(const Gemm& product, float* scratch) {
  const std::int64_t columns = product.columns / kGemmColumns * kGemmColumns;
  if (columns == 0 || product.rows < kLanes || product.rows > kGemmMostRows ||
      product.depth < 2 * kLanes) {
    return 0;
  }
  const bool in_place = lies_by_rows(product) && product.rows <= kGemmFewRows &&
                        columns == kGemmWholeColumns && product.b_stride == columns;
  if (!is_worthwhile(product, in_place)) return 0;
  const Pieces depths = Pieces::even(product.depth, kGemmDepth);
  Terms terms;
  for (std::int64_t index = 0; index < depths.count(); ++index) {
    Gemm layer = product;
    layer.columns = columns;
    layer.depth = depths.length(index);
    layer.a += depths.first(index) * product.a_depth_stride;
    layer.b += depths.first(index) * product.b_stride;
    (lies_by_rows(product) ? find_terms_by_rows : find_terms_by_columns)(layer, terms);
    if (!(in_place ? multiply_in_place(layer, terms, scratch, index > 0)
                   : multiply_packed(layer, terms, scratch, index > 0)))
      return 0;
  }
  return !in_place || is_finite(product.c, product.rows, product.c_stride) ? columns : 0;
}

#else

std::int64_t multiply_sparse(const Gemm& /*product*/, float* /*scratch*/) { return 0; }

#endif

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(multiply_sparse);

std::int64_t sparse_gemm(const Gemm& product, float* scratch) {
  return HWY_DYNAMIC_DISPATCH(multiply_sparse)(product, scratch);
}

}  // namespace covey::cpu
#endif
