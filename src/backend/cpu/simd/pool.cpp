#include "backend/cpu/simd/pool.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/pool.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {
namespace {

/// The cells of an image that one window covers, as offsets from one vector of channels.
struct Cells {
  std::int64_t first;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_stride;
  std::int64_t column_stride;
  std::int64_t lanes;
  /// To the same cell of a later window.
  std::int64_t ahead;

  std::int64_t at(std::int64_t row, std::int64_t column) const {
    return first + row * row_stride + column * column_stride;
  }
  float count() const { return static_cast<float>(rows * columns); }
};

/// Calls `Visit` for each window and vector of channels, with its offset in the pooled image.
template <auto Visit, class... Arrays>
HWY_INLINE void for_each_window(const Pooling& pooling, Arrays... arrays) {
  const auto [rows, columns] = pooling.window;
  const std::int64_t channels = pooling.channels;
  const std::int64_t line = columns.input * channels;
  std::int64_t pooled = 0;
  for (std::int64_t y = 0; y < rows.output; ++y) {
    const std::int64_t top = std::max<std::int64_t>(y * rows.stride - rows.before, 0);
    const std::int64_t bottom = std::min(y * rows.stride - rows.before + rows.kernel, rows.input);
    for (std::int64_t x = 0; x < columns.output; ++x, pooled += channels) {
      const std::int64_t left = std::max<std::int64_t>(x * columns.stride - columns.before, 0);
      const std::int64_t right =
          std::min(x * columns.stride - columns.before + columns.kernel, columns.input);
      const auto visit = [&](std::int64_t channel, std::int64_t height, std::int64_t width,
                             std::int64_t lanes) HWY_ATTR __attribute__((always_inline)) {
        Visit(Cells{top * line + left * channels + channel, height, width, line, channels, lanes,
                    rows.stride * line},
              pooled + channel, arrays...);
      };
      std::int64_t channel = 0;
      // The usual window gets code of its own, without loops or masks.
      for (; bottom - top == 2 && right - left == 2 && channel + kLanes <= channels;
           channel += kLanes)
        visit(channel, 2, 2, kLanes);
      for (; channel < channels; channel += kLanes)
        visit(channel, bottom - top, right - left, channels - channel);
    }
  }
}

template <bool Largest>
HWY_INLINE FloatVector combined(const Cells& cells, const float* image) {
  FloatVector result = splat(Largest ? -kInfinity : 0);
#pragma GCC unroll 2
  for (std::int64_t row = 0; row < cells.rows; ++row) {
#pragma GCC unroll 2
    for (std::int64_t column = 0; column < cells.columns; ++column) {
      __builtin_prefetch(image + cells.at(row, column) + cells.ahead);
      const FloatVector cell = load_first(image + cells.at(row, column), cells.lanes);
      result = Largest ? larger(result, cell) : hn::Add(result, cell);
    }
  }
  return Largest ? result : hn::Div(result, splat(cells.count()));
}

template <bool Largest>
HWY_INLINE void pool_window(const Cells& cells, std::int64_t offset, const float* image,
                            float* pooled) {
  __builtin_prefetch(pooled + offset + 32 * kLanes);
  store_first(combined<Largest>(cells, image), cells.lanes, pooled + offset);
}

template <bool Largest>
HWY_INLINE void spread_gradient(const Cells& cells, std::int64_t offset, const float* image,
                                const float* pooled_gradient, float* image_gradient) {
  __builtin_prefetch(pooled_gradient + offset + 32 * kLanes);
  FloatVector unspent = load_first(pooled_gradient + offset, cells.lanes);
  FloatVector share = Largest ? unspent : hn::Div(unspent, splat(cells.count()));
  const FloatVector peak = Largest ? combined<true>(cells, image) : unspent;
#pragma GCC unroll 2
  for (std::int64_t row = 0; row < cells.rows; ++row) {
#pragma GCC unroll 2
    for (std::int64_t column = 0; column < cells.columns; ++column) {
      if constexpr (Largest) {
        const FloatVector cell = load_first(image + cells.at(row, column), cells.lanes);
        const auto chosen = hn::Or(hn::Eq(cell, peak), hn::IsNaN(cell));
        share = hn::IfThenElseZero(chosen, unspent);
        unspent = hn::IfThenZeroElse(chosen, unspent);
      }
      float* to = image_gradient + cells.at(row, column);
      store_first(hn::Add(load_first(to, cells.lanes), share), cells.lanes, to);
    }
  }
}

void forward(const Pooling& pooling, const float* image, float* pooled) {
  if (pooling.largest) return for_each_window<pool_window<true>>(pooling, image, pooled);
  for_each_window<pool_window<false>>(pooling, image, pooled);
}

void backward(const Pooling& pooling, const float* image, const float* pooled_gradient,
              float* image_gradient) {
  std::fill_n(image_gradient,
              pooling.window.rows.input * pooling.window.columns.input * pooling.channels, 0.0F);
  if (pooling.largest)
    return for_each_window<spread_gradient<true>>(pooling, image, pooled_gradient, image_gradient);
  for_each_window<spread_gradient<false>>(pooling, image, pooled_gradient, image_gradient);
}

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

void pool_image(const Pooling& pooling, const float* image, float* pooled) {
  HWY_DYNAMIC_DISPATCH(forward)(pooling, image, pooled);
}

void pool_image_gradient(const Pooling& pooling, const float* image, const float* pooled_gradient,
                         float* image_gradient) {
  HWY_DYNAMIC_DISPATCH(backward)(pooling, image, pooled_gradient, image_gradient);
}

}  // namespace covey::cpu
#endif
