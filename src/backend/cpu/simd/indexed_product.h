#pragma once

#include <cstdint>
#include <span>

#include "backend/cpu/simd/upcoming.h"

namespace covey::cpu {

/// c = a b, where tables say where the elements of `a` are, so that overlapping windows need no
/// copy.
struct IndexedProduct {
  /// The element of a row and a term is at the sum of their offsets.
  const float* a;
  std::span<const std::int64_t> rows;
  std::span<const std::int64_t> terms;
  const float* b;
  std::int64_t b_stride;
  std::int64_t columns;
  /// Each row of it starts at its offset.
  float* c;
  const std::int64_t* c_rows;
  bool adds_to_c = false;
  /// Whether each column has its own `a`, one element further on, as in a depthwise convolution.
  bool is_by_column = false;
  /// Whether each element of `a` and `b` is a pair of terms in bf16.
  bool has_pairs = false;
};

/// The order of each element's sum depends on the number of terms alone. `scratch` has
/// `kGemmScratchBytes`.
void multiply_indexed(const IndexedProduct& product, Upcoming& upcoming, float* scratch);

}  // namespace covey::cpu
