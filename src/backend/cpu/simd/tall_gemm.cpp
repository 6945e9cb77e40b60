// Where `gemm` keeps a layer of a panel in the L1 cache, this keeps a block of the result there,
// and streams the panel's whole depth past it. Its blocks are taller, so that less is streamed.

#include "backend/cpu/simd/tall_gemm.h"

#include <algorithm>
#include <array>

#include "backend/cpu/simd/lanes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/tall_gemm.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kTallWidth = kTallGemmColumns / kMaxLanes * kLanes;

bool has_many_registers() { return kRegisters == 32; }

void pack_rows(const MatrixView& whole, std::int64_t first, std::int64_t end, float* to) {
  for_each_panel<kTallWidth>(whole, to,
                             [&](MatrixView b, float* panel, std::int64_t width) HWY_ATTR {
                               b.first += first * b.row_stride;
                               b.rows = end - first;
                               pack_with_zeros(b, panel + first * width);
                             });
}

/// Goes through the rows of `panel`, `Rows` at a time, and leaves it at those that are left over.
template <int Rows, int Vectors>
void multiply_whole_depth(Gemm& panel, Fetcher& fetcher) {
  const Pieces layers = Pieces::even(panel.depth, kGemmDepth);
  const std::int64_t last_lanes = panel.columns - (Vectors - 1) * kLanes;
  for (; panel.rows >= Rows; panel.rows -= Rows) {
    for (std::int64_t first = 0; first < panel.depth; first += layers.size) {
      const Gemm part{.depth = std::min(layers.size, panel.depth - first),
                      .a = panel.a + first,
                      .a_row_stride = panel.a_row_stride,
                      .a_depth_stride = 1};
      Sums<Rows, Vectors> sums;
      multiply_block<InFloats, Rows, Vectors, false>(
          part, const_cast<float*>(panel.b) + first * Vectors * kLanes, fetcher.next(part.depth),
          sums);
      write_block<Rows, Vectors>(sums, panel.c, panel.c_stride, last_lanes, first > 0);
    }
    panel.a += Rows * panel.a_row_stride;
    panel.c += Rows * panel.c_stride;
  }
}

template <int Vectors>
void multiply_tall_panel(Gemm panel, Fetcher& fetcher) {
  multiply_whole_depth<kTallGemmRows, Vectors>(panel, fetcher);
  multiply_whole_depth<2, Vectors>(panel, fetcher);
  multiply_whole_depth<1, Vectors>(panel, fetcher);
}

void multiply_tall(const Gemm& product, const Upcoming& upcoming) {
  constexpr std::array kFunctions = {multiply_tall_panel<1>, multiply_tall_panel<2>,
                                     multiply_tall_panel<3>};
  Fetcher fetcher(upcoming);
  for (std::int64_t column = 0; column < product.columns; column += kTallWidth) {
    Gemm panel = product;
    panel.columns = std::min(kTallWidth, product.columns - column);
    panel.b += column * product.depth;
    panel.c += column;
    const std::int64_t columns_after = std::min(kTallWidth, product.columns - column - kTallWidth);
    if (columns_after > 0)
      fetcher.expect_packed(panel.b + kTallWidth * product.depth, columns_after * product.depth);
    kFunctions[divide_up(panel.columns, kLanes) - 1](panel, fetcher);
  }
}

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(has_many_registers);
HWY_EXPORT(pack_rows);
HWY_EXPORT(multiply_tall);

bool is_tall(std::int64_t rows, std::int64_t columns, std::int64_t depth) {
  constexpr std::int64_t kLeastRows = 768;
  constexpr std::int64_t kLeastSide = 96;
  return rows >= kLeastRows && std::min(columns, depth) >= kLeastSide &&
         HWY_DYNAMIC_DISPATCH(has_many_registers)();
}

void pack_for_tall_gemm(const MatrixView& b, std::int64_t first, std::int64_t end, float* to) {
  HWY_DYNAMIC_DISPATCH(pack_rows)(b, first, end, to);
}

void tall_gemm(const Gemm& product, const Upcoming& upcoming) {
  HWY_DYNAMIC_DISPATCH(multiply_tall)(product, upcoming);
}

}  // namespace covey::cpu
#endif
