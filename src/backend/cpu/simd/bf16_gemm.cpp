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

/// Goes through the panels of `b`, one layer of the depth at a time.
class PairedProduct {
 public:
  PairedProduct(const GemmOf<Elements>& product, const Upcoming& upcoming, float* scratch)
      : product_(product),
        layers_(Pieces::even(divide_up(product.depth, 2), kGemmDepth)),
        columns_{product.columns, kPanelWidth},
        fetcher_(upcoming),
        scratch_(scratch) {}

  void multiply_rows(std::int64_t first, std::int64_t count) {
    for (std::int64_t layer = 0; layer < std::max<std::int64_t>(layers_.count(), 1); ++layer)
      multiply_layer(first, count, layer);
  }

 private:
  Elements panel_at(std::int64_t layer, std::int64_t panel) const {
    if (!product_.is_packed)
      return product_.b + (2 * layers_.first(layer) * product_.b_stride + columns_.first(panel));
    return product_.b + (columns_.first(panel) * product_.depth +
                         layers_.first(layer) * round_up(columns_.length(panel), kLanes));
  }

  void expect_panel_after(std::int64_t layer, std::int64_t panel) {
    const bool is_last = panel + 1 == columns_.count();
    if (is_last && layer + 1 >= layers_.count()) return;
    fetcher_.expect_panel(is_last ? panel_at(layer + 1, 0) : panel_at(layer, panel + 1),
                          product_.is_packed ? kPanelWidth : product_.b_stride,
                          product_.is_packed ? 1 : 2);
  }

  void multiply_layer(std::int64_t first_row, std::int64_t rows, std::int64_t layer) {
    const auto multiply =
        has_pairs() ? multiply_panel<InPairs, false> : multiply_panel<InEmulatedPairs, false>;
    const std::int64_t first = 2 * layers_.first(layer);
    const std::int64_t terms = std::min(2 * layers_.length(layer), product_.depth - first);
    Gemm part{.rows = rows,
              .depth = layers_.length(layer),
              .c_stride = product_.c_stride,
              .adds_to_c = product_.adds_to_c || layer > 0};
    pair_terms_of_a(
        product_,
        product_.a + (first_row * product_.a_row_stride + first * product_.a_depth_stride), terms,
        scratch_ + kGemmDepth * kGemmColumns, part);
    for (std::int64_t panel = 0; panel < columns_.count(); ++panel) {
      part.columns = columns_.length(panel);
      part.c = product_.c + first_row * product_.c_stride + columns_.first(panel);
      const Elements b = panel_at(layer, panel);
      if (!product_.is_packed)
        pair_rows({b, terms, part.columns, product_.b_stride}, scratch_,
                  round_up(part.columns, kLanes));
      expect_panel_after(layer, panel);
      multiply(
          {part, product_.is_packed ? static_cast<float*>(const_cast<void*>(b.first)) : scratch_},
          fetcher_);
    }
  }

  GemmOf<Elements> product_;
  Pieces layers_;
  Pieces columns_;
  Fetcher fetcher_;
  float* scratch_;
};

void multiply_in_pairs(const GemmOf<Elements>& product, const Upcoming& upcoming, float* scratch) {
  const Pieces rows = Pieces::even(product.rows, kGemmMostRows);
  PairedProduct paired(product, upcoming, scratch);
  for (std::int64_t piece = 0; piece < rows.count(); ++piece)
    paired.multiply_rows(rows.first(piece), rows.length(piece));
}

void pack_pairs(const MatrixView& whole, float* to) {
  for_each_panel(whole, to, [](const MatrixView& b, Bf16Pair* panel, std::int64_t width) HWY_ATTR {
    if (b.column_stride == 1)
      return pair_rows({{b.first}, b.rows, b.columns, b.row_stride}, panel, width);
    if (width > b.columns) std::fill_n(panel, divide_up(b.rows, 2) * width, 0.0F);
    constexpr std::int64_t kPairs = 32;
    std::array<Bf16Pair, kPanelWidth * kPairs> pairs;
    for (std::int64_t row = 0; row < b.rows; row += 2 * kPairs, panel += kPairs * width) {
      const std::int64_t terms = std::min(2 * kPairs, b.rows - row);
      pair_columns({{b.first + row}, b.columns, terms, b.column_stride}, pairs.data(), kPairs);
      transpose_lanes(reinterpret_cast<const Lane*>(pairs.data()), kPairs, b.columns,
                      divide_up(terms, 2), reinterpret_cast<Lane*>(panel), width);
    }
  });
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
