#pragma once

// Products with many rows, for which it pays to copy all of `b` beforehand. They add their terms in
// `gemm`'s order, so the choice changes no bit.

#include "backend/cpu/simd/gemm.h"

namespace covey::cpu {

/// The block of the result that the kernel keeps in registers, at its largest.
inline constexpr std::int64_t kTallGemmRows = 8;
inline constexpr std::int64_t kTallGemmColumns = 48;

/// Whether this is the faster way for these sizes, on this processor.
bool is_tall(std::int64_t rows, std::int64_t columns, std::int64_t depth);

/// Copies the rows from `first` to `end` of `b`, which lies by rows, to their places in the copy of
/// all of it at `to`. Column `j`, if that is a multiple of `kTallGemmColumns`, starts at
/// `j * b.rows`, and the last are filled up to the next multiple of 16.
void pack_for_tall_gemm(const MatrixView& b, std::int64_t first, std::int64_t end, float* to);

/// Its `a` lies by rows, and its `b` is that copy, from such a column on. It does not add to `c`.
void tall_gemm(const Gemm& product, const Upcoming& upcoming);

}  // namespace covey::cpu
