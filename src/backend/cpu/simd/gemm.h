#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/cpu/simd/bf16.h"
#include "backend/cpu/simd/upcoming.h"
#include "covey/precision.h"

namespace covey::cpu {

/// The block of the result that the kernel keeps in registers, at its widest.
inline constexpr std::int64_t kGemmRows = 6;
inline constexpr std::int64_t kGemmColumns = 64;

/// The tallest tile of a result that is at least `kGemmColumns` wide.
inline constexpr std::int64_t kGemmMostRows = 256;

/// A result of at most these rows and columns is one tile, so that `b` can be read without gaps.
inline constexpr std::int64_t kGemmFewRows = 64;
inline constexpr std::int64_t kGemmWholeColumns = 128;

/// How many rows of `b` are packed at a time, so that they stay in the L1 cache.
inline constexpr std::int64_t kGemmDepth = 128;
inline constexpr std::size_t kGemmScratchBytes = kGemmDepth * kGemmColumns * sizeof(float);

/// In bf16, a rounded copy of some rows of `a` comes after that panel.
constexpr std::size_t gemm_scratch_bytes(Precision precision) {
  constexpr std::size_t kCopyBytes = kGemmDepth * (kGemmMostRows + 16) * sizeof(float);
  return kGemmScratchBytes + (precision == Precision::bf16 ? kCopyBytes : 0);
}

static_assert(kGemmFewRows * kGemmWholeColumns * sizeof(float) <= kGemmScratchBytes);

/// For estimates of work.
inline constexpr double kProductsPerCycle = 24;

/// c = a b, where `a` may lie in memory by rows or by columns.
template <class Operand>
struct GemmOf {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  Operand a;
  std::int64_t a_row_stride;
  std::int64_t a_depth_stride;
  Operand b;
  std::int64_t b_stride;
  float* c;
  std::int64_t c_stride;
  bool adds_to_c = false;
  /// Whether `b` is what `pack_columns` has made, from a multiple of `kGemmColumns` on. It then has
  /// no stride.
  bool is_packed = false;
};

using Gemm = GemmOf<const float*>;

/// A matrix in either order.
struct MatrixView {
  const float* first;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

/// Copies `b` into the order in which products read it, for one that serves many. Column `j`, if
/// that is a multiple of `kGemmColumns`, starts at `j * b.rows`, and the last are filled up to the
/// next multiple of 16.
void pack_columns(const MatrixView& b, float* to, Precision precision = Precision::f32);
void pack_columns_in_bf16(const MatrixView& b, float* to);

/// The order of each element's sum depends on the depth alone, so a row of the result has the same
/// bits in a batch of any size, and on any processor.
void gemm(const Gemm& product, const Upcoming& upcoming, float* scratch,
          Precision precision = Precision::f32);

/// Rounds its operands as it copies them, unless they are kept in bf16.
void gemm_in_bf16(const GemmOf<Elements>& product, const Upcoming& upcoming, float* scratch);

}  // namespace covey::cpu
