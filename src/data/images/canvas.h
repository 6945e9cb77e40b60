#pragma once

#include <optional>
#include <string_view>

#include "data/images/sampling.h"
#include "data/images/simd/colour.h"
#include "formats/image.h"

namespace covey::data {

/// An image or a mask on its way through transforms. Work is put off, so that a run of crops, flips
/// and a resize takes one pass over only the part of a file that it needs, and a run of warps blurs
/// once. Results always come in new memory: what it was given is never written to.
class Canvas {
 public:
  /// Of [height, width, channels] or [height, width].
  explicit Canvas(const Tensor& pixels);

  /// `encoded` is an image file, which must outlive this.
  Canvas(std::string_view encoded, std::int64_t channels, formats::Decoding decoding = {});

  /// From now on values are not blended, and constant borders hold `label`.
  void make_mask(std::int64_t label) { mask_fill_ = label; }

  Size2d size() const { return {rows_.count, columns_.count}; }
  std::int64_t channels() const { return channels_; }
  DType dtype() const { return map_ ? DType::f32 : dtype_; }

  void crop(const formats::Box& box);
  void resize(Size2d size, Interpolation interpolation);
  void flip(bool horizontally, bool vertically);

  /// These take `fill` as options have it.
  void pad(const Padding& padding, Border border, double fill);
  void warp(const Affine& origin, Border border, double fill);

  /// Ends a run of warps, as a change to the image's values does, so that a mask loses the same
  /// corners.
  void end_warps();

  /// Makes the values `f32`.
  void map(LinearMap linear);

  /// The image so far, as [height, width, channels].
  const Tensor& pixels();

  /// The same, put at `destination`.
  void write(std::byte* destination);

 private:
  void replace(Tensor pixels);
  double stored_fill(double fill) const;
  bool is_view_whole() const;

  /// The work that is put off is done in this order.
  void apply_view();
  void apply_warp();
  void apply_map();

  /// One of these two holds the image, of size `whole_`, that the views look at.
  Tensor pixels_;
  std::string_view encoded_;
  formats::Decoding decoding_ = {};
  Size2d whole_;
  DType dtype_ = DType::u8;
  std::int64_t channels_ = 1;
  std::optional<std::int64_t> mask_fill_;

  AxisView rows_{0};
  AxisView columns_{0};
  Interpolation interpolation_ = Interpolation::nearest;
  std::optional<Warp> warp_;
  /// As the options had it, so that an image and its masks join the same warps.
  double warp_fill_ = 0;
  std::optional<LinearMap> map_;
};

}  // namespace covey::data
