#pragma once

#include <cstdint>

#include "backend/cpu/simd/lanes.h"

namespace covey::cpu {

/// Reduces `rows` rows, `stride` apart, of `columns` elements into one such row.
using ReduceFunction = void (*)(const Lane* from, std::int64_t rows, std::int64_t stride,
                                std::int64_t columns, Lane* to);

/// For `sum`, `max` or `min`, on `f32` or `i32`.
ReduceFunction reduce_function(Op op, DType dtype);

/// For each column of `x` and of `factors`, writes Σ factor to `sums` and Σ factor (x - centre) to
/// `products`. Without factors, x - centre stands for them.
struct CentredColumns {
  const float* x;
  const float* factors;
  const float* centres;
  std::int64_t rows;
  std::int64_t columns;
};
void sum_centred(const CentredColumns& given, float* sums, float* products);

/// Adds each of `addend` to its place in `total`.
void accumulate(const float* addend, std::int64_t count, float* total);

/// The softmax of each row, or its logarithm.
void softmax_rows(const float* from, std::int64_t rows, std::int64_t width, bool logarithm,
                  float* to);

}  // namespace covey::cpu
