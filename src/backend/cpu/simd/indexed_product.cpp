#include "backend/cpu/simd/indexed_product.h"

#include <algorithm>
#include <array>

#include "backend/cpu/simd/gemm.h"
#include "base/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/indexed_product.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/bf16-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {
namespace {

constexpr int kMostVectors = kRegisters / 8;

/// A block of `Rows` rows, which repeats the last row where there are too few.
template <int Rows, int Vectors>
struct Block {
  HWY_INLINE Block(const IndexedProduct& product, std::int64_t first_row) : first(first_row) {
    COVEY_UNROLLED for (int row = 0; row < Rows; ++row) {
      a[row] = product.a + product.rows[std::min(first + row, std::ssize(product.rows) - 1)];
      COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) sums[row][v] = splat(0);
    }
  }

  HWY_INLINE void write(const IndexedProduct& product, std::int64_t last_lanes, bool adds) const {
    COVEY_UNROLLED for (int row = 0; row < Rows; ++row) {
      if (first + row >= std::ssize(product.rows)) break;
      float* c = product.c + product.c_rows[first + row];
      COVEY_UNROLLED for (int v = 0; v < Vectors; ++v, c += kLanes) {
        const std::int64_t lanes = v == Vectors - 1 ? last_lanes : kLanes;
        store_first(adds ? hn::Add(sums[row][v], load_first(c, lanes)) : sums[row][v], lanes, c);
      }
    }
  }

  std::int64_t first;
  const float* a[Rows];  // GCC would keep parts of a std::array in memory.
  FloatVector sums[Rows][Vectors];
};

/// `b` has `Vectors` whole vectors in a row, and no gaps.
template <class In, int Vectors>
void multiply_by_panel(const IndexedProduct panel, Upcoming& upcoming) {
  constexpr int kRows = 8 * Vectors + Vectors < kRegisters && Vectors < 3 ? 8 : 6;
  const std::int64_t last_lanes = panel.columns - (Vectors - 1) * kLanes;
  for (std::int64_t first = 0; first < std::ssize(panel.rows); first += kRows) {
    Block<kRows, Vectors> block(panel, first);
    const float* b = panel.b;
    Fetch fetch = upcoming.take(std::ssize(panel.terms), kLineBytes);
    for (const std::int64_t term : panel.terms) {
      __builtin_prefetch(fetch.first, 0, 2);
      fetch.first += fetch.stride;
      FloatVector others[Vectors];
      COVEY_UNROLLED for (int v = 0; v < Vectors; ++v, b += kLanes) others[v] = load(b);
      COVEY_UNROLLED for (int row = 0; row < kRows; ++row) {
        const FloatVector factor = splat(block.a[row][term]);
        COVEY_UNROLLED for (int v = 0; v < Vectors; ++v) block.sums[row][v] =
            In::multiply_add(factor, others[v], block.sums[row][v]);
      }
    }
    if (last_lanes < kLanes) {
      block.write(panel, last_lanes, panel.adds_to_c);
    } else if (panel.adds_to_c) {
      block.write(panel, kLanes, true);
    } else {
      block.write(panel, kLanes, false);
    }
  }
}

template <class In>
void multiply_layer(const IndexedProduct& layer, Upcoming& upcoming, float* scratch) {
  constexpr std::array kByVectors = {multiply_by_panel<In, 1>, multiply_by_panel<In, 2>,
                                     multiply_by_panel<In, std::min(3, kMostVectors)>,
                                     multiply_by_panel<In, kMostVectors>};
  for (std::int64_t column = 0; column < layer.columns; column += kMostVectors * kLanes) {
    IndexedProduct panel = layer;
    panel.columns = std::min(layer.columns - column, kMostVectors * kLanes);
    panel.c += column;
    if (panel.columns != layer.b_stride || panel.columns % kLanes != 0) {
      pack_columns({layer.b + column, std::ssize(layer.terms), panel.columns, layer.b_stride, 1},
                   scratch);
      panel.b = scratch;
    }
    kByVectors[(panel.columns - 1) / kLanes](panel, upcoming);
  }
}

/// As many rows as the usual window has cells, which are the rows of its gradient.
constexpr int kRowsByColumn = 9;

template <class In>
HWY_INLINE void multiply_lanes(const IndexedProduct& part, std::int64_t first, std::int64_t lanes,
                               Upcoming& upcoming) {
  // It goes through memory much faster than a product whose columns share their factors.
  constexpr std::int64_t kLines = (3 * kLanes + 15) / 16;
  Block<kRowsByColumn, 1> block(part, first);
  const float* b = part.b;
  Fetch fetch = upcoming.take(std::ssize(part.terms), kLines * kLineBytes);
  for (const std::int64_t term : part.terms) {
    COVEY_UNROLLED for (int line = 0; line < kLines; ++line)
        __builtin_prefetch(fetch.first + line * kLineBytes, 0, 2);
    fetch.first += fetch.stride;
    const FloatVector other = load_first(b, lanes);
    COVEY_UNROLLED for (int row = 0; row < kRowsByColumn; ++row) block.sums[row][0] =
        In::multiply_add(load_first(block.a[row] + term, lanes), other, block.sums[row][0]);
    b += part.b_stride;
  }
  block.write(part, lanes, part.adds_to_c);
}

template <class In>
void multiply_layer_by_column(const IndexedProduct& layer, Upcoming& upcoming) {
  for (std::int64_t first = 0; first < std::ssize(layer.rows); first += kRowsByColumn) {
    IndexedProduct part = layer;
    for (; part.columns >= kLanes;
         part.columns -= kLanes, part.a += kLanes, part.b += kLanes, part.c += kLanes)
      multiply_lanes<In>(part, first, kLanes, upcoming);
    if (part.columns > 0) multiply_lanes<In>(part, first, part.columns, upcoming);
  }
}

template <class In>
void multiply_layers(const IndexedProduct& product, Upcoming& upcoming, float* scratch) {
  const Pieces layers =
      Pieces::even(std::ssize(product.terms), product.is_by_column ? kGemmDepth / 2 : kGemmDepth);
  for (std::int64_t index = 0; index < std::max<std::int64_t>(layers.count(), 1); ++index) {
    IndexedProduct layer = product;
    layer.terms = product.terms.subspan(layers.first(index), layers.length(index));
    layer.b += layers.first(index) * product.b_stride;
    layer.adds_to_c = product.adds_to_c || index > 0;
    product.is_by_column ? multiply_layer_by_column<In>(layer, upcoming)
                         : multiply_layer<In>(layer, upcoming, scratch);
  }
}

void multiply_by_tables(const IndexedProduct& product, Upcoming& upcoming, float* scratch) {
  if (!product.has_pairs) return multiply_layers<InFloats>(product, upcoming, scratch);
  (has_pairs() ? multiply_layers<InPairs> : multiply_layers<InEmulatedPairs>)(product, upcoming,
                                                                              scratch);
}

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(multiply_by_tables);

void multiply_indexed(const IndexedProduct& product, Upcoming& upcoming, float* scratch) {
  HWY_DYNAMIC_DISPATCH(multiply_by_tables)(product, upcoming, scratch);
}

}  // namespace covey::cpu
#endif
