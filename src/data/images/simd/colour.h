#pragma once

// Kernels over the values of `u8` or `f32` [height, width, channels]. `u8` results are rounded and
// held to 0..255; `f32` results are not held to anything.

#include <array>
#include <vector>

#include "covey/tensor.h"

namespace covey::data {

/// What red, green and blue add to grey, by ITU-R 601.
inline constexpr auto kLuma = std::array{0.299F, 0.587F, 0.114F};

/// value × scale + shift. Each list is repeated over the image's elements, and is as long as the
/// other: one number, one for each channel, or one for each element.
struct LinearMap {
  std::vector<float> scales;
  std::vector<float> shifts;
};

/// `result` has the image's shape, and its type or `f32`.
void map_linearly(const Tensor& image, const LinearMap& map, Tensor& result);

/// For each channel, the mean of the values, and of their squares, less `offset`.
struct Moments {
  std::vector<double> means;
  std::vector<double> mean_squares;
};
Moments moments_of(const Tensor& image, double offset = 0);

/// These take three channels.
Tensor scale_saturation(const Tensor& image, float factor);
Tensor turn_hue(const Tensor& image, float turns);

}  // namespace covey::data
