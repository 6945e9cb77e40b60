#pragma once

// All that Covey uses of oneDNN, for its versions 2 and 3. Every call runs on the calling thread
// alone, with the caller's scratch, so any number of threads may use one object at once.

#include <cstddef>
#include <cstdint>
#include <memory>

#include "graph/ops/window.h"

namespace covey::cpu {

/// A convolution of NHWC images, with a weight whose logical layout is [h, w, in / groups, out].
struct ConvolutionGeometry {
  Window window;
  std::int64_t images;
  std::int64_t input_channels;
  std::int64_t output_channels;
  std::int64_t groups;
};

class Convolution {
 public:
  /// Which of the three tensors, or its gradient, is computed from the other two.
  enum class Result : std::uint8_t { outputs, images, weight };

  Convolution(const ConvolutionGeometry& geometry, Result result);

  /// The size of a weight in the layout that the kernel prefers.
  std::size_t packed_weight_bytes() const;
  std::size_t scratch_bytes() const;

  /// Packs a weight, or where the weight is the result, unpacks one.
  void convert_weight(float* logical, float* packed, std::byte* scratch) const;

  void run(float* images, float* packed_weight, float* outputs, std::byte* scratch) const;

 private:
  struct Primitives;
  std::shared_ptr<const Primitives> primitives_;
};

}  // namespace covey::cpu
