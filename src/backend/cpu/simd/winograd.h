#pragma once

// Convolution with fewer products, after Lavin and Gray (2016). Images are cut into overlapping
// patches of 6 × 6 cells. Patches and weights are turned into their values at 36 points, where a
// convolution is one matrix product for each point, and the results are turned back. A patch gives
// 4 × 4 outputs of a 3 × 3 window, or 2 × 2 of a 5 × 5 one.

#include <cstdint>

#include "backend/cpu/simd/lanes.h"
#include "backend/cpu/simd/upcoming.h"
#include "base/integers.h"

namespace covey::cpu {

inline constexpr std::int64_t kPatchSide = 6;
inline constexpr std::int64_t kPoints = kPatchSide * kPatchSide;

/// Scratch holds blocks of [point, 8 patches, 16 channels], so that kernels find all they need at
/// constant offsets. The added cache line keeps the points from competing for the same cache sets.
inline constexpr std::int64_t kGroupPatches = 8;
inline constexpr std::int64_t kPointStride = (kGroupPatches + 1) * kMaxLanes;
inline constexpr std::int64_t kBlockSize = kPoints * kPointStride;

struct ImageSize {
  std::int64_t height;
  std::int64_t width;
  std::int64_t channels;

  std::int64_t size() const { return height * width * channels; }
  std::int64_t padded_channels() const { return round_up(channels, kMaxLanes); }
  /// The blocks of a group of patches.
  std::int64_t group_size() const { return padded_channels() / kMaxLanes * kBlockSize; }
};

/// A convolution with stride 1. A band is a row of patches, and bands count on from image to image.
struct Winograd {
  std::int64_t kernel;
  ImageSize input;
  ImageSize output;
  /// Padding, which may be negative.
  std::int64_t top;
  std::int64_t left;

  std::int64_t outputs_across() const { return kPatchSide + 1 - kernel; }
  std::int64_t patches_in_band() const { return divide_up(output.width, outputs_across()); }
  std::int64_t bands_in_image() const { return divide_up(output.height, outputs_across()); }

  /// The element of the outputs at which a band starts.
  std::int64_t start_of(std::int64_t band) const {
    return band / bands_in_image() * output.size() +
           band % bands_in_image() * outputs_across() * output.width * output.channels;
  }

  std::int64_t groups_in(std::int64_t bands) const {
    return divide_up(bands * patches_in_band(), kGroupPatches);
  }

  /// In floats.
  std::int64_t scratch_size(std::int64_t bands) const {
    return groups_in(bands) * (input.group_size() + output.group_size());
  }

  /// The floats from one point of a turned weight to the next.
  std::int64_t weight_stride() const {
    return input.padded_channels() * output.padded_channels() + kMaxLanes;
  }
};

struct Bands {
  std::int64_t first;
  std::int64_t end;
};

/// Turns the input channels from `first` up to `end` of a weight [kernel, kernel, in, out]. Those
/// that pad it, up to `padded_channels`, must be turned too.
void turn_weight(const Winograd& shape, const float* weight, std::int64_t first, std::int64_t end,
                 float* turned);

/// Writes the outputs of `bands`, from `outputs` on. Returns false if any is huge or not finite:
/// the cause has then spread to cells that it should not reach.
bool convolve_bands(const Winograd& shape, const float* images, const float* turned, Bands bands,
                    float* outputs, const Upcoming& upcoming, float* scratch);

/// Adds what `bands` give to the gradient of a turned weight.
void add_turned_gradient(const Winograd& shape, const float* images, const float* output_gradient,
                         Bands bands, float* turned, const Upcoming& upcoming, float* scratch);

/// From that to the gradient of the weight itself.
void turn_gradient_back(const Winograd& shape, const float* turned, float* gradient);

}  // namespace covey::cpu
