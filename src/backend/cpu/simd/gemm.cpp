#include "backend/cpu/simd/gemm.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/integers.h"

// Loops over registers must vanish, or the sums end up in memory.
#define COVEY_UNROLLED _Pragma("GCC unroll 8")

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/gemm.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {
namespace {

/// With 32 vector registers, 24 hold sums. With 16, 12 do.
constexpr int kVectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM ? 4 : 2;
constexpr std::int64_t kPanelWidth = kVectors * kLanes;

/// A few rows of `a` times a panel of `b`.
struct Block {
  Gemm part;
  /// Where to leave a copy of the panel without gaps, or null.
  float* pack_into;
  /// A column of the next panel, to be fetched meanwhile.
  const float* upcoming;
  std::int64_t upcoming_stride;
  bool adds_to_c;
};

template <int Rows, int Vectors, bool Packs>
void multiply_block(const Block& block) {
  const Gemm part = block.part;
  const std::int64_t last_lanes = part.columns - (Vectors - 1) * kLanes;
  const float* a = part.a;
  const float* b = part.b;
  const float* upcoming = block.upcoming;
  const std::int64_t upcoming_stride = block.upcoming_stride;
  float* packed = block.pack_into;

  std::array<std::array<FloatVector, Vectors>, Rows> sums;
  COVEY_UNROLLED for (int row = 0; row < Rows; ++row) {
    COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) sums[row][v] = hn::Zero(Floats());
  }
#pragma GCC unroll 2
  for (std::int64_t left = part.depth; left > 0; --left) {
    std::array<FloatVector, Vectors> panel;
    COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) {
      panel[v] =
          Packs && v == Vectors - 1 ? load_first(b + v * kLanes, last_lanes) : load(b + v * kLanes);
      if constexpr (Packs) store(panel[v], packed + v * kLanes);
    }
    __builtin_prefetch(upcoming, 0, 2);
    COVEY_UNROLLED for (int row = 0; row < Rows; ++row) {
      const FloatVector factor = splat(a[row * part.a_row_stride]);
      COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) sums[row][v] =
          hn::MulAdd(factor, panel[v], sums[row][v]);
    }
    a += part.a_depth_stride;
    b += Packs ? part.b_stride : Vectors * kLanes;
    upcoming += upcoming_stride;
    if constexpr (Packs) packed += Vectors * kLanes;
  }
  if (block.adds_to_c) {
    COVEY_UNROLLED for (int row = 0; row < Rows; ++row) {
      COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) {
        const float* c = part.c + row * part.c_stride + v * kLanes;
        sums[row][v] =
            hn::Add(sums[row][v], v == Vectors - 1 ? load_first(c, last_lanes) : load(c));
      }
    }
  }
  COVEY_UNROLLED for (int row = 0; row < Rows; ++row) {
    COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) {
      store_first(sums[row][v], v == Vectors - 1 ? last_lanes : kLanes,
                  part.c + row * part.c_stride + v * kLanes);
    }
  }
}

/// Indexed by rows, then vectors, then packing.
template <std::size_t... Index>
constexpr auto block_functions(std::index_sequence<Index...>) {
  return std::array{multiply_block < Index / (2 * kVectors) + 1, Index / 2 % kVectors + 1,
                    Index % 2 == 1 > ...};
}

constexpr auto kBlockFunctions =
    block_functions(std::make_index_sequence<kGemmRows * kVectors * 2>());

/// The first block of rows packs the panel as it reads it. The others read the packed copy, and
/// each fetches one column of cache lines of `next`.
void multiply_panel(const Gemm& panel, bool adds_to_c, const float* next, float* scratch) {
  constexpr std::int64_t kLine = 16;
  const std::int64_t vectors = divide_up(panel.columns, kLanes);
  Block block{.part = panel,
              .pack_into = scratch,
              .upcoming = scratch,
              .upcoming_stride = 0,
              .adds_to_c = adds_to_c};
  std::int64_t rows_left = panel.rows;
  for (std::int64_t fetched = 0; rows_left > 0; fetched += kLine) {
    // Two blocks of middling height are faster than a full one and a sliver.
    const std::int64_t rows = rows_left >= 2 * kGemmRows || rows_left <= kGemmRows
                                  ? std::min(rows_left, kGemmRows)
                                  : rows_left / 2;
    const bool packs = rows_left == panel.rows;
    const bool fetches = next != nullptr && fetched < kPanelWidth;
    block.upcoming = fetches ? next + fetched : scratch;
    block.upcoming_stride = fetches ? panel.b_stride : 0;
    kBlockFunctions[((rows - 1) * kVectors + vectors - 1) * 2 + (packs ? 1 : 0)](block);
    block.part.a += rows * panel.a_row_stride;
    block.part.b = scratch;
    block.part.c += rows * panel.c_stride;
    rows_left -= rows;
  }
}

void multiply(const Gemm& product, float* scratch) {
  const Pieces depths = Pieces::even(product.depth, kGemmDepth);
  const std::int64_t layers = std::max<std::int64_t>(depths.count(), 1);
  for (std::int64_t column = 0; column < product.columns; column += kPanelWidth) {
    for (std::int64_t layer = 0; layer < layers; ++layer) {
      Gemm panel = product;
      panel.columns = std::min(kPanelWidth, product.columns - column);
      panel.depth = depths.length(layer);
      panel.a += depths.first(layer) * product.a_depth_stride;
      panel.b += depths.first(layer) * product.b_stride + column;
      panel.c += column;
      const float* next = layer + 1 < layers ? panel.b + panel.depth * product.b_stride : nullptr;
      multiply_panel(panel, layer > 0, next, scratch);
    }
  }
}

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(multiply);

void gemm(const Gemm& product, float* scratch) { HWY_DYNAMIC_DISPATCH(multiply)(product, scratch); }

}  // namespace covey::cpu
#endif
