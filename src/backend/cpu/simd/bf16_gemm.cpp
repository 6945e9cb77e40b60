// A product in bf16 is one of half the depth, over pairs of terms.

#include <algorithm>
#include <array>

#include "backend/cpu/simd/gemm.h"
#include "backend/cpu/simd/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/bf16_gemm.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {
namespace {

/// Sets the `a` of `part` to `terms` terms of the product's, from `first` on.
void pair_terms_of_a(const GemmOf<Elements>& product, Elements first, std::int64_t terms,
                     Bf16Pair* copy, Gemm& part) {
  if (product.a_depth_stride != 1) {
    part.a = copy;
    part.a_row_stride = 1;
    // An odd number of cache lines, so that the steps do not compete for the same sets.
    part.a_depth_stride = round_up(part.rows, kLine) | kLine;
    return pair_rows({first, terms, part.rows, product.a_depth_stride}, copy, part.a_depth_stride);
  }
  const bool is_paired = first.is_narrow && product.depth % 2 == 0 && product.a_row_stride % 2 == 0;
  part.a = is_paired ? static_cast<const Bf16Pair*>(first.first) : copy;
  part.a_row_stride = is_paired ? product.a_row_stride / 2 : round_up(part.depth, kLine);
  part.a_depth_stride = 1;
  if (!is_paired)
    pair_columns({first, part.rows, terms, product.a_row_stride}, copy, part.a_row_stride);
}

void multiply_in_pairs(const GemmOf<Elements>& product, const Upcoming& upcoming, float* scratch) {
  const auto multiply =
      has_pairs() ? multiply_panel<InPairs, false> : multiply_panel<InEmulatedPairs, false>;
  const Pieces rows = Pieces::even(product.rows, kGemmMostRows);
  const Pieces layers = Pieces::even(divide_up(product.depth, 2), kGemmDepth);
  const Pieces columns{product.columns, kPanelWidth};
  const auto panel_at = [&](std::int64_t layer, std::int64_t panel) {
    if (!product.is_packed)
      return product.b + (2 * layers.first(layer) * product.b_stride + columns.first(panel));
    return product.b + (columns.first(panel) * product.depth +
                        layers.first(layer) * round_up(columns.length(panel), kLanes));
  };
  Fetcher fetcher(upcoming);
  for (std::int64_t piece = 0; piece < rows.count(); ++piece) {
    for (std::int64_t layer = 0; layer < std::max<std::int64_t>(layers.count(), 1); ++layer) {
      const std::int64_t first = 2 * layers.first(layer);
      const std::int64_t terms = std::min(2 * layers.length(layer), product.depth - first);
      Gemm part{.rows = rows.length(piece),
                .depth = layers.length(layer),
                .c_stride = product.c_stride,
                .adds_to_c = product.adds_to_c || layer > 0};
      pair_terms_of_a(
          product,
          product.a + (rows.first(piece) * product.a_row_stride + first * product.a_depth_stride),
          terms, scratch + kGemmDepth * kGemmColumns, part);
      for (std::int64_t panel = 0; panel < columns.count(); ++panel) {
        part.columns = columns.length(panel);
        part.c = product.c + rows.first(piece) * product.c_stride + columns.first(panel);
        const Elements b = panel_at(layer, panel);
        if (!product.is_packed)
          pair_rows({b, terms, part.columns, product.b_stride}, scratch,
                    round_up(part.columns, kLanes));
        if (const bool is_last = panel + 1 == columns.count();
            !is_last || layer + 1 < layers.count()) {
          fetcher.expect_panel(is_last ? panel_at(layer + 1, 0) : panel_at(layer, panel + 1),
                               product.is_packed ? kPanelWidth : product.b_stride,
                               product.is_packed ? 1 : 2);
        }
        auto* packed =
            product.is_packed ? static_cast<float*>(const_cast<void*>(b.first)) : scratch;
        multiply({part, packed}, fetcher);
      }
    }
  }
}

void pack_pairs(const MatrixView& b, float* to) {
  for (std::int64_t first = 0; first < b.columns; first += kPanelWidth) {
    const std::int64_t columns = std::min(kPanelWidth, b.columns - first);
    const std::int64_t width = round_up(columns, kLanes);
    const float* from = b.first + first * b.column_stride;
    Bf16Pair* panel = to + first * b.rows;
    if (b.column_stride == 1) {
      pair_rows({{from}, b.rows, columns, b.row_stride}, panel, width);
      continue;
    }
    if (width > columns) std::fill_n(panel, divide_up(b.rows, 2) * width, 0.0F);
    constexpr std::int64_t kPairs = 32;
    std::array<Bf16Pair, kPanelWidth * kPairs> pairs;
    for (std::int64_t row = 0; row < b.rows; row += 2 * kPairs, panel += kPairs * width) {
      const std::int64_t terms = std::min(2 * kPairs, b.rows - row);
      pair_columns({{from + row}, columns, terms, b.column_stride}, pairs.data(), kPairs);
      transpose_lanes(reinterpret_cast<const Lane*>(pairs.data()), kPairs, columns,
                      divide_up(terms, 2), reinterpret_cast<Lane*>(panel), width);
    }
  }
}

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(multiply_in_pairs);
HWY_EXPORT(pack_pairs);

void pack_columns_in_bf16(const MatrixView& b, float* to) {
  HWY_DYNAMIC_DISPATCH(pack_pairs)(b, to);
}

void gemm_in_bf16(const GemmOf<Elements>& product, const Upcoming& upcoming, float* scratch) {
  HWY_DYNAMIC_DISPATCH(multiply_in_pairs)(product, upcoming, scratch);
}

}  // namespace covey::cpu
#endif
