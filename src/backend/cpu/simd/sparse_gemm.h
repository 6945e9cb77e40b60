#pragma once

#include <cstdint>

#include "backend/cpu/simd/gemm.h"

namespace covey::cpu {

/// Computes the first columns of a product by skipping the zeros of `a`, and returns how many: none
/// unless that is faster. It adds the other terms in `gemm`'s order, so the choice changes no bit.
std::int64_t sparse_gemm(const Gemm& product, float* scratch);

}  // namespace covey::cpu
