#include "backend/cpu/simd/gemm.h"

#include <algorithm>
#include <array>
#include <utility>

#include "backend/cpu/simd/sparse_gemm.h"
#include "backend/cpu/simd/transpose.h"
#include "base/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/gemm.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {
namespace {

/// With 32 vector registers, 24 hold sums. With 16, 12 do.
constexpr int kVectors = kRegisters / 8;
constexpr std::int64_t kPanelWidth = kVectors * kLanes;

constexpr std::int64_t kLine = 16;

/// The cache lines to fetch at each step through the depth: as many as a row of a panel has, or
/// two.
constexpr std::int64_t kFetchWidth = kPanelWidth > kLine ? 2 * kLine : kLine;

struct Fetch {
  const float* first;
  std::int64_t stride;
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

  HWY_INLINE Fetch next(std::int64_t depth) {
    if (panel_columns_ > 0) {
      panel_columns_ -= kFetchWidth;
      return {std::exchange(panel_.first, panel_.first + kFetchWidth), panel_.stride};
    }
    if (offset_ >= upcoming_.elements || upcoming_.count == 0) return {idle_, 0};
    const Fetch fetch{upcoming_.arrays[array_] + offset_, kFetchWidth};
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

/// Some rows of `a` times a panel of `b`.
struct Strip {
  Gemm part;
  /// A copy of the panel without gaps.
  float* packed;
};

template <int Rows, int Vectors>
using Sums = FloatVector[Rows][Vectors];  // GCC would keep parts of a std::array in memory.

template <int Rows, int Vectors, bool Packs>
HWY_INLINE void multiply_block(const Gemm& part, float* packed, Fetch fetch,
                               Sums<Rows, Vectors>& sums) {
  const float* a = part.a;
  const float* b = part.b;
  COVEY_UNROLLED for (int row = 0; row < Rows; ++row) {
    COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) sums[row][v] = hn::Zero(Floats());
  }
#pragma GCC unroll 2
  for (std::int64_t left = part.depth; left > 0; --left) {
    std::array<FloatVector, Vectors> panel;
    COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) {
      panel[v] = load((Packs ? b : packed) + v * kLanes);
      if constexpr (Packs) store(panel[v], packed + v * kLanes);
    }
    COVEY_UNROLLED for (int line = 0; line < kFetchWidth; line += kLine) {
      if constexpr (!Packs) __builtin_prefetch(fetch.first + line, 0, 2);
    }
    COVEY_UNROLLED for (int row = 0; row < Rows; ++row) {
      const FloatVector factor = splat(a[row * part.a_row_stride]);
      COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) sums[row][v] =
          hn::MulAdd(factor, panel[v], sums[row][v]);
    }
    a += part.a_depth_stride;
    b += part.b_stride;
    packed += Vectors * kLanes;
    fetch.first += fetch.stride;
  }
}

template <int Rows, int Vectors>
HWY_INLINE void fetch_block(const float* c, std::int64_t stride) {
  COVEY_UNROLLED for (int row = 0; row < Rows; ++row, c += stride) {
    COVEY_UNROLLED for (int line = 0; line < Vectors * kLanes; line += kLine)
        __builtin_prefetch(c + line);
  }
}

template <int Rows, int Vectors>
HWY_INLINE void write_block(const Sums<Rows, Vectors>& sums, float* c, std::int64_t stride,
                            std::int64_t last_lanes, bool adds) {
  COVEY_UNROLLED for (int row = 0; row < Rows; ++row, c += stride) {
    COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) {
      const std::int64_t lanes = v == Vectors - 1 ? last_lanes : kLanes;
      float* place = c + v * kLanes;
      // Adding 0 leaves no -0, whose sign would show whether `sparse_gemm` has skipped terms.
      store_first(hn::Add(sums[row][v], adds ? load_first(place, lanes) : splat(0)), lanes, place);
    }
  }
}

/// Goes through the strip `Rows` at a time. One that `Packs` has no more rows than that.
template <int Rows, int Vectors, bool Packs>
void multiply_strip(const Strip& strip, Fetcher& fetcher) {
  Gemm part = strip.part;
  const std::int64_t last_lanes = part.columns - (Vectors - 1) * kLanes;
  for (; part.rows > 0; part.rows -= Rows) {
    Sums<Rows, Vectors> sums;
    if (part.adds_to_c) fetch_block<Rows, Vectors>(part.c, part.c_stride);
    multiply_block<Rows, Vectors, Packs>(part, strip.packed,
                                         Packs ? Fetch{} : fetcher.next(part.depth), sums);
    // The usual cases get code of their own, without a branch for each vector.
    if (last_lanes < kLanes) {
      write_block<Rows, Vectors>(sums, part.c, part.c_stride, last_lanes, part.adds_to_c);
    } else if (part.adds_to_c) {
      write_block<Rows, Vectors>(sums, part.c, part.c_stride, kLanes, true);
    } else {
      write_block<Rows, Vectors>(sums, part.c, part.c_stride, kLanes, false);
    }
    part.a += Rows * part.a_row_stride;
    part.c += Rows * part.c_stride;
  }
}

/// Indexed by rows, then vectors, then packing.
template <std::size_t... Index>
constexpr auto strip_functions(std::index_sequence<Index...>) {
  constexpr std::size_t kForEachHeight = 2 * kVectors;
  return std::array{multiply_strip<(Index / kForEachHeight + 1), (Index / 2 % kVectors + 1),
                                   (Index % 2 == 1)>...};
}

constexpr auto kStripFunctions =
    strip_functions(std::make_index_sequence<kGemmRows * kVectors * 2>());

void pack_with_zeros(const Gemm& part, float* packed) {
  for (std::int64_t step = 0; step < part.depth; ++step) {
    for (std::int64_t column = 0; column < part.columns; column += kLanes, packed += kLanes)
      store(load_first(part.b + step * part.b_stride + column, part.columns - column), packed);
  }
}

/// The first block of rows packs a panel of whole vectors as it reads it, and the others read the
/// packed copy. Blocks differ in height by one at most: two middling ones are faster than a full
/// one and a sliver.
void multiply_panel(Strip strip, Fetcher& fetcher) {
  const std::int64_t vectors = divide_up(strip.part.columns, kLanes);
  const std::int64_t blocks = divide_up(strip.part.rows, kGemmRows);
  const std::int64_t tall = divide_up(strip.part.rows, blocks);
  const std::int64_t short_blocks = blocks * tall - strip.part.rows;
  const auto multiply_blocks = [&](std::int64_t count, std::int64_t height, int packs) {
    if (count == 0) return;
    strip.part.rows = count * height;
    kStripFunctions[((height - 1) * kVectors + vectors - 1) * 2 + packs](strip, fetcher);
    strip.part.a += strip.part.rows * strip.part.a_row_stride;
    strip.part.c += strip.part.rows * strip.part.c_stride;
  };
  const int packing_blocks = !strip.part.is_packed && strip.part.columns % kLanes == 0 ? 1 : 0;
  if (!strip.part.is_packed && packing_blocks == 0) pack_with_zeros(strip.part, strip.packed);
  multiply_blocks(packing_blocks, tall, 1);
  multiply_blocks(blocks - short_blocks - packing_blocks, tall, 0);
  multiply_blocks(short_blocks, tall - 1, 0);
}

/// A panel is some columns of one layer of the depth. Going layer by layer reads `a` once and `c`
/// for each layer; going column by column does the opposite. The smaller is the one read again.
void multiply(const Gemm& product, const Upcoming& upcoming, float* scratch) {
  const Pieces depths = Pieces::even(product.depth, kGemmDepth);
  const Pieces columns{product.columns, kPanelWidth};
  const std::int64_t layers = std::max<std::int64_t>(depths.count(), 1);
  const std::int64_t widths = columns.count();
  const bool by_layers = product.columns < product.depth;
  const auto strip_at = [&](std::int64_t index) {
    const std::int64_t layer = by_layers ? index / widths : index % layers;
    const std::int64_t width = by_layers ? index % widths : index / layers;
    Gemm part = product;
    part.columns = columns.length(width);
    part.depth = depths.length(layer);
    part.a += depths.first(layer) * product.a_depth_stride;
    if (part.is_packed) part.b_stride = round_up(part.columns, kLanes);
    part.b += depths.first(layer) * part.b_stride +
              columns.first(width) * (part.is_packed ? product.depth : 1);
    part.c += columns.first(width);
    part.adds_to_c = product.adds_to_c || layer > 0;
    return Strip{part, part.is_packed ? const_cast<float*>(part.b) : scratch};
  };
  Fetcher fetcher(upcoming, scratch);
  for (std::int64_t index = 0; index < layers * widths; ++index) {
    if ((layers > 1 || product.is_packed) && index + 1 < layers * widths) {
      const Gemm next = strip_at(index + 1).part;
      fetcher.expect_panel(next.b, next.b_stride);
    }
    multiply_panel(strip_at(index), fetcher);
  }
}

void pack_panels(const MatrixView& b, float* to) {
  for (std::int64_t first = 0; first < b.columns; first += kPanelWidth) {
    const std::int64_t columns = std::min(kPanelWidth, b.columns - first);
    const std::int64_t width = round_up(columns, kLanes);
    const float* from = b.first + first * b.column_stride;
    float* panel = to + first * b.rows;
    if (b.column_stride == 1) {
      pack_with_zeros({.columns = columns, .depth = b.rows, .b = from, .b_stride = b.row_stride},
                      panel);
      continue;
    }
    if (width > columns) std::fill_n(panel, b.rows * width, 0.0F);
    transpose_lanes(reinterpret_cast<const Lane*>(from), b.column_stride, columns, b.rows,
                    reinterpret_cast<Lane*>(panel), width);
  }
}

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(multiply);
HWY_EXPORT(pack_panels);

void pack_columns(const MatrixView& b, float* to) { HWY_DYNAMIC_DISPATCH(pack_panels)(b, to); }

void gemm(const Gemm& product, const Upcoming& upcoming, float* scratch) {
  const bool is_plain = !product.adds_to_c && !product.is_packed;
  const std::int64_t done = is_plain ? sparse_gemm(product, scratch) : 0;
  if (done == product.columns) return;
  Gemm rest = product;
  rest.columns -= done;
  rest.b += done;
  rest.c += done;
  HWY_DYNAMIC_DISPATCH(multiply)(rest, upcoming, scratch);
}

}  // namespace covey::cpu
#endif
