#pragma once

#include <cstdint>

#include "graph/ops/window.h"

namespace covey::cpu {

struct Pooling {
  Window window;
  std::int64_t channels;
  /// Whether a window gives its largest element rather than its mean.
  bool largest;
};

/// These take one image of shape [height, width, channels].
void pool_image(const Pooling& pooling, const float* image, float* pooled);

/// `image` is read only for the largest element.
void pool_image_gradient(const Pooling& pooling, const float* image, const float* pooled_gradient,
                         float* image_gradient);

}  // namespace covey::cpu
