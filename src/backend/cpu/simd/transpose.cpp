#include "backend/cpu/simd/transpose.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/transpose.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kSquare = 4;

HWY_INLINE void transpose_singly(const Lane* from, std::int64_t from_stride, std::int64_t rows,
                                 std::int64_t columns, Lane* to, std::int64_t to_stride) {
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column)
      to[column * to_stride + row] = from[row * from_stride + column];
  }
}

HWY_INLINE void transpose_square(const Lane* from, std::int64_t from_stride, Lane* to,
                                 std::int64_t to_stride) {
#if HWY_TARGET == HWY_SCALAR
  transpose_singly(from, from_stride, kSquare, kSquare, to, to_stride);
#else
  const hn::Full128<std::uint32_t> tag;
  const auto a = hn::LoadU(tag, from);
  const auto b = hn::LoadU(tag, from + from_stride);
  const auto c = hn::LoadU(tag, from + 2 * from_stride);
  const auto d = hn::LoadU(tag, from + 3 * from_stride);
  const auto ac_low = hn::InterleaveLower(tag, a, c);
  const auto bd_low = hn::InterleaveLower(tag, b, d);
  const auto ac_high = hn::InterleaveUpper(tag, a, c);
  const auto bd_high = hn::InterleaveUpper(tag, b, d);
  hn::StoreU(hn::InterleaveLower(tag, ac_low, bd_low), tag, to);
  hn::StoreU(hn::InterleaveUpper(tag, ac_low, bd_low), tag, to + to_stride);
  hn::StoreU(hn::InterleaveLower(tag, ac_high, bd_high), tag, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(tag, ac_high, bd_high), tag, to + 3 * to_stride);
#endif
}

/// Takes a cache line's worth of rows at a time, so that each line is written whole.
void transpose_matrix(const Lane* from, std::int64_t from_stride, std::int64_t rows,
                      std::int64_t columns, Lane* to, std::int64_t to_stride) {
  const std::int64_t even_rows = rows - rows % kSquare;
  const std::int64_t even_columns = columns - columns % kSquare;
  for (std::int64_t band = 0; band < even_rows; band += kMaxLanes) {
    for (std::int64_t column = 0; column < even_columns; column += kSquare) {
      for (std::int64_t row = band; row < std::min(band + kMaxLanes, even_rows); row += kSquare) {
        transpose_square(from + row * from_stride + column, from_stride,
                         to + column * to_stride + row, to_stride);
      }
    }
  }
  transpose_singly(from + even_columns, from_stride, even_rows, columns - even_columns,
                   to + even_columns * to_stride, to_stride);
  transpose_singly(from + even_rows * from_stride, from_stride, rows - even_rows, columns,
                   to + even_rows, to_stride);
}

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(transpose_matrix);

void transpose_lanes(const Lane* from, std::int64_t from_stride, std::int64_t rows,
                     std::int64_t columns, Lane* to, std::int64_t to_stride) {
  HWY_DYNAMIC_DISPATCH(transpose_matrix)(from, from_stride, rows, columns, to, to_stride);
}

}  // namespace covey::cpu
#endif
