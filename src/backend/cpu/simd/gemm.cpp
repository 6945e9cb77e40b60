#include "backend/cpu/simd/gemm.h"

#include <algorithm>

#include "backend/cpu/simd/sparse_gemm.h"
#include "backend/cpu/simd/transpose.h"
#include "base/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/gemm.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {
namespace {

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
  Fetcher fetcher(upcoming);
  for (std::int64_t index = 0; index < layers * widths; ++index) {
    if ((layers > 1 || product.is_packed) && index + 1 < layers * widths) {
      const Gemm next = strip_at(index + 1).part;
      fetcher.expect_panel({next.b}, next.b_stride);
    }
    const Strip strip = strip_at(index);
    if (!product.is_packed && strip.part.columns % kLanes == 0) {
      multiply_panel<InFloats, true>(strip, fetcher);
      continue;
    }
    if (!product.is_packed)
      pack_with_zeros({strip.part.b, strip.part.depth, strip.part.columns, product.b_stride, 1},
                      strip.packed);
    multiply_panel<InFloats, false>(strip, fetcher);
  }
}

void pack_panels(const MatrixView& whole, float* to) {
  for_each_panel(whole, to, [](const MatrixView& b, float* panel, std::int64_t width) HWY_ATTR {
    if (b.column_stride == 1) return pack_with_zeros(b, panel);
    if (width > b.columns) std::fill_n(panel, b.rows * width, 0.0F);
    transpose_lanes(reinterpret_cast<const Lane*>(b.first), b.column_stride, b.columns, b.rows,
                    reinterpret_cast<Lane*>(panel), width);
  });
}

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(multiply);
HWY_EXPORT(pack_panels);

void pack_columns(const MatrixView& b, float* to, Precision precision) {
  if (precision == Precision::bf16) return pack_columns_in_bf16(b, to);
  HWY_DYNAMIC_DISPATCH(pack_panels)(b, to);
}

void gemm(const Gemm& product, const Upcoming& upcoming, float* scratch, Precision precision) {
  if (precision == Precision::bf16) {
    return gemm_in_bf16({product.rows,
                         product.columns,
                         product.depth,
                         {product.a},
                         product.a_row_stride,
                         product.a_depth_stride,
                         {product.b},
                         product.b_stride,
                         product.c,
                         product.c_stride,
                         product.adds_to_c,
                         product.is_packed},
                        upcoming, scratch);
  }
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
