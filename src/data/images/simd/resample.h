#pragma once

#include "data/images/sampling.h"

namespace covey::data {

// These take `u8` or `f32` [height, width, channels].

/// Filters along rows and then along columns. In between, `u8` values are held to
/// 0..255. The taps of `rows` go down the image or up it, but not both.
Tensor resample(const Tensor& image, const Taps& rows, const Taps& columns);

Tensor warp_bilinear(const Tensor& image, const Warp& warp);

}  // namespace covey::data
