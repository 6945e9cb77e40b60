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

constexpr std::int64_t kLine = 16;

/// Two cache lines to fetch at each step through the depth.
struct Fetch {
  const float* first;
  std::int64_t stride;
};

/// A few rows of `a` times a panel of `b`.
struct Block {
  Gemm part;
  /// Where to leave a copy of the panel without gaps.
  float* pack_into;
  Fetch fetch;
  bool adds_to_c;
};

/// Deals out what is to be fetched, a block's worth at a time: first the next panel of `b`, and
/// then what comes after the product.
class Fetcher {
 public:
  Fetcher(const Upcoming& upcoming, const float* idle) : upcoming_(upcoming), idle_(idle) {}

  void expect_panel(const float* panel, std::int64_t stride) {
    panel_ = {panel, stride};
    panel_columns_ = kPanelWidth;
  }

  Fetch next(std::int64_t depth) {
    if (panel_columns_ > 0) {
      panel_columns_ -= 2 * kLine;
      return {std::exchange(panel_.first, panel_.first + 2 * kLine), panel_.stride};
    }
    if (offset_ >= upcoming_.elements || upcoming_.count == 0) return {idle_, 0};
    const Fetch fetch{upcoming_.arrays[array_] + offset_, 2 * kLine};
    if (++array_ == upcoming_.count) {
      array_ = 0;
      offset_ += depth * fetch.stride;
    }
    return fetch;
  }

 private:
  const Upcoming& upcoming_;
  const float* idle_;
  Fetch panel_{};
  std::int64_t panel_columns_ = 0;
  std::size_t array_ = 0;
  std::int64_t offset_ = 0;
};

template <int Rows, int Vectors, bool Packs>
void multiply_block(const Block& block) {
  const Gemm part = block.part;
  const std::int64_t last_lanes = part.columns - (Vectors - 1) * kLanes;
  const float* a = part.a;
  const float* b = part.b;
  const float* upcoming = block.fetch.first;
  const std::int64_t upcoming_stride = block.fetch.stride;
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
    __builtin_prefetch(upcoming + kLine, 0, 2);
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
  constexpr std::size_t kForEachHeight = 2 * kVectors;
  return std::array{multiply_block<(Index / kForEachHeight + 1), (Index / 2 % kVectors + 1),
                                   (Index % 2 == 1)>...};
}

constexpr auto kBlockFunctions =
    block_functions(std::make_index_sequence<kGemmRows * kVectors * 2>());

/// The first block of rows packs the panel as it reads it, and the others read the packed copy.
void multiply_panel(Block block, Fetcher& fetcher) {
  const std::int64_t vectors = divide_up(block.part.columns, kLanes);
  std::int64_t packs = 1;
  for (std::int64_t left = block.part.rows; left > 0; packs = 0) {
    // Two blocks of middling height are faster than a full one and a sliver.
    const std::int64_t rows =
        left > kGemmRows && left < 2 * kGemmRows ? left / 2 : std::min(left, kGemmRows);
    block.fetch = packs == 1 ? Fetch{block.pack_into, 0} : fetcher.next(block.part.depth);
    kBlockFunctions[((rows - 1) * kVectors + vectors - 1) * 2 + packs](block);
    block.part.a += rows * block.part.a_row_stride;
    block.part.b = block.pack_into;
    block.part.c += rows * block.part.c_stride;
    left -= rows;
  }
}

void multiply(const Gemm& product, const Upcoming& upcoming, float* scratch) {
  const Pieces depths = Pieces::even(product.depth, kGemmDepth);
  const std::int64_t layers = std::max<std::int64_t>(depths.count(), 1);
  Fetcher fetcher(upcoming, scratch);
  for (std::int64_t column = 0; column < product.columns; column += kPanelWidth) {
    for (std::int64_t layer = 0; layer < layers; ++layer) {
      Gemm panel = product;
      panel.columns = std::min(kPanelWidth, product.columns - column);
      panel.depth = depths.length(layer);
      panel.a += depths.first(layer) * product.a_depth_stride;
      panel.b += depths.first(layer) * product.b_stride + column;
      panel.c += column;
      if (layer + 1 < layers)
        fetcher.expect_panel(panel.b + panel.depth * panel.b_stride, panel.b_stride);
      multiply_panel({panel, scratch, {}, layer > 0}, fetcher);
    }
  }
}

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(multiply);

void gemm(const Gemm& product, const Upcoming& upcoming, float* scratch) {
  HWY_DYNAMIC_DISPATCH(multiply)(product, upcoming, scratch);
}

}  // namespace covey::cpu
#endif
