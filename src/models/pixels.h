#pragma once

#include "covey/ops.h"

namespace covey {

/// What a model's function is given for an input: pixels from 0 to 1, and anything else as it is.
inline Value scale_pixels(const Value& input) {
  return input.dtype() == DType::u8 ? cast(input, DType::f32) / 255 : input;
}

}  // namespace covey
