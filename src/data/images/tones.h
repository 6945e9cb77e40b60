#pragma once

// Changes to the values of `u8` or `f32` [height, width, channels], which leave them where they
// are.

#include "covey/transforms.h"
#include "data/images/simd/colour.h"
#include "formats/image.h"

namespace covey::data {

/// The stored value that options call 1.
inline double full_scale(DType dtype) { return dtype == DType::u8 ? 255 : 1; }

/// An option's `value` as an image of `dtype` holds it.
double stored_value(double value, DType dtype);

Tensor scale_brightness(const Tensor& image, double factor);
Tensor scale_contrast(const Tensor& image, double factor);

/// Negative values keep their sign.
Tensor raise_to_power(const Tensor& image, double exponent);

Tensor erase(const Tensor& image, const formats::Box& box, double fill);

// These map stored values to `f32` ones.

LinearMap normalizing_map(const Normalize& normalize, DType dtype);
LinearMap standardizing_map(const Tensor& image);

/// Subtracts `mean` from images of `size`: pixel by pixel if that is its own size, and else its
/// mean for each channel.
LinearMap mean_subtracting_map(const Tensor& mean, Size2d size, DType dtype);

}  // namespace covey::data
