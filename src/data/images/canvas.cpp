#include "data/images/canvas.h"

#include <algorithm>

#include "data/images/inference.h"
#include "data/images/simd/resample.h"
#include "data/images/tones.h"
#include "formats/exif.h"

namespace covey::data {
namespace {

std::vector<std::int64_t> padded_axis(std::int64_t before, std::int64_t length, std::int64_t after,
                                      Border border) {
  std::vector<std::int64_t> indices(before + length + after);
  for (std::int64_t i = 0; i < std::ssize(indices); ++i)
    indices[i] = bordered(i - before, length, border);
  return indices;
}

Taps unchanged_axis(std::int64_t length) {
  return taps_of(AxisView(length), Interpolation::nearest);
}

/// As Pillow 13 does. The order shows only where a cubic overshoots, and is clipped in between.
bool scales_height_first(const AxisView& rows, const AxisView& columns) {
  return rows.length - rows.scaled > 2 * std::max<std::int64_t>(columns.length - columns.scaled, 0);
}

/// Decodes what the taps read, and has them count from the start of that.
Tensor decode_for(std::string_view encoded, std::int64_t channels, formats::Decoding decoding,
                  Taps& rows, Taps& columns) {
  const auto [top, lowest] = std::ranges::minmax(rows.firsts);
  const auto [left, rightmost] = std::ranges::minmax(columns.firsts);
  const formats::ImagePart part = formats::decode_image_part(
      encoded, channels, {top, left, lowest + rows.width - top, rightmost + columns.width - left},
      decoding);
  for (std::int64_t& first : rows.firsts) first -= part.top;
  for (std::int64_t& first : columns.firsts) first -= part.left;
  return part.pixels;
}

}  // namespace

Canvas::Canvas(const Tensor& pixels) {
  const Shape& shape = pixels.shape();
  replace(pixels.reshape({shape[0], shape[1], channels_of(shape)}));
}

Canvas::Canvas(std::string_view encoded, std::int64_t channels, formats::Decoding decoding)
    : encoded_(encoded),
      decoding_(decoding),
      whole_(size_of_image(formats::image_shape(encoded))),
      channels_(channels),
      rows_(whole_.height),
      columns_(whole_.width) {}

void Canvas::crop(const formats::Box& box) {
  if (warp_ || map_) pixels();
  rows_.crop(box.top, box.height);
  columns_.crop(box.left, box.width);
}

void Canvas::resize(Size2d size, Interpolation interpolation) {
  if (warp_ || map_ || rows_.is_scaled() || columns_.is_scaled()) pixels();
  rows_.scaled = rows_.count = size.height;
  columns_.scaled = columns_.count = size.width;
  interpolation_ = mask_fill_ ? Interpolation::nearest : interpolation;
}

void Canvas::flip(bool horizontally, bool vertically) {
  if (warp_ || map_) pixels();
  rows_.is_reversed = rows_.is_reversed != vertically;
  columns_.is_reversed = columns_.is_reversed != horizontally;
}

void Canvas::pad(const Padding& padding, Border border, double fill) {
  if (std::ranges::max(padding.cells()) == 0) return;
  const auto [top, bottom, left, right] = padding.cells();
  const auto [height, width] = size();
  formats::check_pixel_count(top + height + bottom, left + width + right);
  replace(gather_pixels(pixels(), padded_axis(top, height, bottom, border),
                        padded_axis(left, width, right, border), stored_fill(fill)));
}

void Canvas::warp(const Affine& origin, Border border, double fill) {
  if (map_ || (warp_ && (warp_->border != border || warp_fill_ != fill))) pixels();
  warp_fill_ = fill;
  warp_ = Warp{warp_ ? warp_->origin.after(origin) : origin, border, stored_fill(fill)};
}

void Canvas::end_warps() {
  if (warp_) pixels();
}

void Canvas::map(LinearMap linear) {
  if (map_) pixels();
  map_ = std::move(linear);
}

const Tensor& Canvas::pixels() {
  apply_view();
  apply_warp();
  apply_map();
  return pixels_;
}

void Canvas::write(std::byte* destination) {
  apply_view();
  apply_warp();
  if (map_) {
    Tensor result = Tensor::borrow(DType::f32, pixels_.shape(), destination);
    map_linearly(pixels_, *map_, result);
  } else {
    std::copy_n(pixels_.bytes(), pixels_.byte_size(), destination);
  }
}

void Canvas::replace(Tensor pixels) {
  pixels_ = std::move(pixels);
  encoded_ = {};
  whole_ = size_of_image(pixels_.shape());
  dtype_ = pixels_.dtype();
  channels_ = pixels_.shape()[2];
  rows_ = AxisView(whole_.height);
  columns_ = AxisView(whole_.width);
}

double Canvas::stored_fill(double fill) const {
  return mask_fill_ ? static_cast<double>(*mask_fill_) : stored_value(fill, dtype());
}

bool Canvas::is_view_whole() const {
  const auto shows_all = [](const AxisView& axis, std::int64_t length) {
    return axis.length == length && !axis.is_scaled() && !axis.is_reversed;
  };
  return shows_all(rows_, whole_.height) && shows_all(columns_, whole_.width);
}

void Canvas::apply_view() {
  if (is_view_whole()) {
    if (!encoded_.empty()) replace(formats::decode_image(encoded_, channels_, decoding_));
    return;
  }
  Taps rows = taps_of(rows_, interpolation_);
  Taps columns = taps_of(columns_, interpolation_);
  const Tensor source =
      encoded_.empty() ? pixels_ : decode_for(encoded_, channels_, decoding_, rows, columns);
  if (rows.width == 1 && columns.width == 1) {
    replace(gather_pixels(source, rows.firsts, columns.firsts));
  } else if (dtype_ == DType::u8 && interpolation_ == Interpolation::bicubic &&
             scales_height_first(rows_, columns_)) {
    const Tensor shorter = resample(source, rows, unchanged_axis(source.shape()[1]));
    replace(resample(shorter, unchanged_axis(rows_.count), columns));
  } else {
    replace(resample(source, rows, columns));
  }
}

void Canvas::apply_warp() {
  if (!warp_) return;
  replace(mask_fill_ ? warp_nearest(pixels_, *warp_) : warp_bilinear(pixels_, *warp_));
  warp_.reset();
}

void Canvas::apply_map() {
  if (!map_) return;
  Tensor result = Tensor::uninitialized(DType::f32, pixels_.shape());
  map_linearly(pixels_, *map_, result);
  replace(result);
  map_.reset();
}

}  // namespace covey::data
