#pragma once

// What is known of transforms before any pixel is seen.

#include <span>
#include <vector>

#include "covey/transforms.h"

namespace covey::data {

bool is_random(const Transform& transform);

/// Whether it cuts, pads or scales the image.
bool changes_size(const Transform& transform);

/// Whether it is `Normalize` or `Standardize`.
bool rescales_values(const Transform& transform);

/// What validation and prediction get in place of `transforms`.
std::vector<Transform> plain_counterparts(std::span<const Transform> transforms);

/// Sizes may be `kAny`. Throws if a crop does not fit, or the result has too many pixels.
Size2d size_after(const Transform& transform, Size2d size);

/// `size` scaled in proportion until it just covers `target`.
Size2d covering_size(Size2d size, Size2d target);

inline Size2d size_of_image(const Shape& shape) { return {shape[0], shape[1]}; }
inline std::int64_t channels_of(const Shape& shape) { return shape.rank() == 3 ? shape[2] : 1; }
inline Shape with_size(const Shape& shape, Size2d size) {
  return shape.with(0, size.height).with(1, size.width);
}

/// Throws a `ShapeError` unless `field` holds images.
void require_image(const Field& field);

/// Throws unless `mask` lies over `image`, as far as their sizes are known, and can hold `fill`.
void require_mask(const Field& mask, const Field& image, std::int64_t fill);

/// What `transforms` make of an image field. Throws if one of them does not suit it.
Field field_after(std::span<const Transform> transforms, Field field);

}  // namespace covey::data
