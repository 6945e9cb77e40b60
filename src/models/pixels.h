#pragma once

#include "covey/ops.h"

namespace covey {

/// A product is several times faster than a quotient, and 255 times this is exactly 1.
inline constexpr float kPixelScale = 1.0F / 255;

/// What a model's function is given for an input: pixels from 0 to 1, and anything else as it is.
inline Value scale_pixels(const Value& input) {
  return input.dtype() == DType::u8 ? cast(input, DType::f32) * kPixelScale : input;
}

}  // namespace covey
