#pragma once

// Where the pixels of a cut, scaled or moved image come from. Images here have three axes.

#include <cmath>
#include <cstdint>
#include <vector>

#include "covey/transforms.h"

namespace covey::data {

/// One axis of an image that is cut, then scaled, then cut again, and perhaps reversed.
struct AxisView {
  explicit AxisView(std::int64_t whole) : length(whole), scaled(whole), count(whole) {}

  bool is_scaled() const { return scaled != length; }

  /// Keeps `kept` of the pixels that it shows, from `offset` on.
  void crop(std::int64_t offset, std::int64_t kept);

  /// `length` source pixels from `first` on become `scaled` pixels, of which it shows `count` from
  /// `skipped` on.
  std::int64_t first = 0;
  std::int64_t length;
  std::int64_t scaled;
  std::int64_t skipped = 0;
  std::int64_t count;
  bool is_reversed = false;
};

/// Each result along an axis is a weighted sum of `width` neighbouring source pixels.
struct Taps {
  std::int64_t width = 1;
  /// The first of them, for each result.
  std::vector<std::int64_t> firsts;
  /// [results, width].
  std::vector<float> weights;
};

/// Nearest neighbours have a width of 1.
Taps taps_of(const AxisView& axis, Interpolation interpolation);

/// The index of no pixel, in whose place goes a constant.
inline constexpr std::int64_t kOutside = -1;

/// The pixel that shows at `index` of an axis with `length` pixels, which may be beyond its ends.
inline std::int64_t bordered(std::int64_t index, std::int64_t length, Border border) {
  if (index >= 0 && index < length) return index;
  if (border == Border::constant) return kOutside;
  if (border == Border::edge || length == 1) return index < 0 ? 0 : length - 1;
  const std::int64_t period = 2 * (length - 1);
  const std::int64_t phase = (index < 0 ? -index : index) % period;
  return phase < length ? phase : period - phase;
}

/// The pixels of `image` at each of `rows` and `columns`, and `fill` where either is `kOutside`.
Tensor gather_pixels(const Tensor& image, const std::vector<std::int64_t>& rows,
                     const std::vector<std::int64_t>& columns, double fill = 0);

struct Point {
  double x;
  double y;
};

/// A linear map and a shift of points, which are measured right and down from an image's centre.
struct Affine {
  Point operator()(Point point) const {
    return {xx * point.x + xy * point.y + shift.x, yx * point.x + yy * point.y + shift.y};
  }

  /// The map that applies `inner`, and then this one.
  Affine after(const Affine& inner) const;

  double xx = 1;
  double xy = 0;
  double yx = 0;
  double yy = 1;
  Point shift = {0, 0};
};

struct Warp {
  /// Where the pixel that ends up at a point comes from.
  Affine origin;
  Border border = Border::constant;
  /// As it is stored.
  double fill = 0;

  /// The column and row, between whole numbers, that a pixel of an image of `size` comes from.
  Point origin_of(std::int64_t row, std::int64_t column, Size2d size) const {
    // Any number of zooms may have been joined, and the result must convert to an integer.
    const auto bounded = [](double place) { return std::abs(place) < 1e15 ? place : 1e15; };
    const Point centre{0.5 * static_cast<double>(size.width - 1),
                       0.5 * static_cast<double>(size.height - 1)};
    const Point from =
        origin({static_cast<double>(column) - centre.x, static_cast<double>(row) - centre.y});
    return {bounded(from.x + centre.x), bounded(from.y + centre.y)};
  }
};

/// `image`, of any type, warped without blending.
Tensor warp_nearest(const Tensor& image, const Warp& warp);

}  // namespace covey::data
