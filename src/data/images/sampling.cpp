#include "data/images/sampling.h"

#include <algorithm>
#include <cstring>

namespace covey::data {
namespace {

/// A triangle, or Keys's cubic with a = -1/2.
double filter_at(double distance, Interpolation interpolation) {
  const double x = std::abs(distance);
  if (interpolation == Interpolation::bilinear) return std::max(1 - x, 0.0);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/// The place among the scaled pixels of the one that is shown at `index`.
std::int64_t scaled_index(const AxisView& axis, std::int64_t index) {
  return axis.skipped + (axis.is_reversed ? axis.count - 1 - index : index);
}

double source_centre(const AxisView& axis, std::int64_t index) {
  return (static_cast<double>(scaled_index(axis, index)) + 0.5) * static_cast<double>(axis.length) /
         static_cast<double>(axis.scaled);
}

Taps nearest_taps(const AxisView& axis) {
  Taps taps{1, std::vector<std::int64_t>(axis.count), std::vector<float>(axis.count, 1)};
  for (std::int64_t i = 0; i < axis.count; ++i) {
    const auto nearest = static_cast<std::int64_t>(source_centre(axis, i));
    taps.firsts[i] = axis.first + std::min(nearest, axis.length - 1);
  }
  return taps;
}

/// One pixel of `image`'s type and channels.
Tensor constant_pixel(const Tensor& image, double value) {
  const std::int64_t channels = image.shape()[2];
  return Tensor({channels}, std::vector(channels, value)).to(image.dtype());
}

/// A size that is known when compiling, as `Bytes` is unless it is 0, makes a copy one instruction.
template <std::size_t Bytes>
void gather_row(const std::byte* from, const std::vector<std::int64_t>& columns,
                const Tensor& constant, std::byte* to) {
  const std::size_t bytes = Bytes == 0 ? constant.byte_size() : Bytes;
  const std::byte* outside = constant.bytes();
  for (const std::int64_t column : columns) {
    std::memcpy(to, from == nullptr || column == kOutside ? outside : from + column * bytes, bytes);
    to += bytes;
  }
}

auto row_gatherer(std::size_t pixel_bytes) {
  if (pixel_bytes == 1) return gather_row<1>;
  if (pixel_bytes == 3) return gather_row<3>;
  return pixel_bytes == 4 ? gather_row<4> : gather_row<0>;
}

bool is_one_run(const std::vector<std::int64_t>& columns) {
  const auto is_gap = [](std::int64_t column, std::int64_t next) { return next != column + 1; };
  return columns.front() != kOutside &&
         std::ranges::adjacent_find(columns, is_gap) == columns.end();
}

}  // namespace

void AxisView::crop(std::int64_t offset, std::int64_t kept) {
  if (is_reversed) offset = count - offset - kept;
  if (is_scaled()) {
    skipped += offset;
  } else {
    first += offset;
    length = scaled = kept;
  }
  count = kept;
}

Taps taps_of(const AxisView& axis, Interpolation interpolation) {
  if (!axis.is_scaled() || interpolation == Interpolation::nearest) return nearest_taps(axis);
  // Widening the filter by the reduction is what keeps fine patterns from aliasing.
  const double stretch =
      std::max(static_cast<double>(axis.length) / static_cast<double>(axis.scaled), 1.0);
  const double reach = stretch * (interpolation == Interpolation::bicubic ? 2 : 1);
  Taps taps{std::min(static_cast<std::int64_t>(std::ceil(2 * reach)), axis.length)};
  taps.firsts.resize(axis.count);
  taps.weights.resize(axis.count * taps.width);
  for (std::int64_t i = 0; i < axis.count; ++i) {
    const double centre = source_centre(axis, i);
    const std::int64_t first = std::clamp<std::int64_t>(
        static_cast<std::int64_t>(std::floor(centre - reach + 0.5)), 0, axis.length - taps.width);
    taps.firsts[i] = axis.first + first;
    const std::span weights(&taps.weights[i * taps.width], taps.width);
    double total = 0;
    for (std::int64_t tap = 0; tap < taps.width; ++tap) {
      const double distance = (static_cast<double>(first + tap) + 0.5 - centre) / stretch;
      weights[tap] = static_cast<float>(filter_at(distance, interpolation));
      total += weights[tap];
    }
    for (float& weight : weights) weight = static_cast<float>(weight / total);
  }
  return taps;
}

Tensor gather_pixels(const Tensor& image, const std::vector<std::int64_t>& rows,
                     const std::vector<std::int64_t>& columns, double fill) {
  Tensor result = Tensor::uninitialized(image.dtype(),
                                        {std::ssize(rows), std::ssize(columns), image.shape()[2]});
  const Tensor constant = constant_pixel(image, fill);
  const std::size_t pixel_bytes = constant.byte_size();
  const std::size_t stride = image.shape()[1] * pixel_bytes;
  const auto gather = row_gatherer(pixel_bytes);
  const bool copies_runs = is_one_run(columns);
  std::byte* to = result.mutable_bytes();
  for (const std::int64_t row : rows) {
    const std::byte* from = row == kOutside ? nullptr : image.bytes() + row * stride;
    if (copies_runs && from != nullptr) {
      std::memcpy(to, from + columns.front() * pixel_bytes, columns.size() * pixel_bytes);
    } else {
      gather(from, columns, constant, to);
    }
    to += columns.size() * pixel_bytes;
  }
  return result;
}

Affine Affine::after(const Affine& inner) const {
  return {xx * inner.xx + xy * inner.yx, xx * inner.xy + xy * inner.yy,
          yx * inner.xx + yy * inner.yx, yx * inner.xy + yy * inner.yy, (*this)(inner.shift)};
}

Tensor warp_nearest(const Tensor& image, const Warp& warp) {
  const Size2d size(image.shape()[0], image.shape()[1]);
  Tensor result = Tensor::uninitialized(image.dtype(), image.shape());
  const Tensor constant = constant_pixel(image, warp.fill);
  const auto gather = row_gatherer(constant.byte_size());
  const auto nearest = [&](double place, std::int64_t length) {
    return bordered(static_cast<std::int64_t>(std::floor(place + 0.5)), length, warp.border);
  };
  std::vector<std::int64_t> pixels(size.width);
  for (std::int64_t row = 0; row < size.height; ++row) {
    for (std::int64_t column = 0; column < size.width; ++column) {
      const Point origin = warp.origin_of(row, column, size);
      const std::int64_t y = nearest(origin.y, size.height);
      const std::int64_t x = nearest(origin.x, size.width);
      pixels[column] = y == kOutside || x == kOutside ? kOutside : y * size.width + x;
    }
    gather(image.bytes(), pixels, constant, result.rows(row, 1).mutable_bytes());
  }
  return result;
}

}  // namespace covey::data
