#pragma once

#include <cstdint>

#include "covey/window_ops.h"
#include "graph/op.h"

namespace covey {

/// How a window slides along the height or the width of an image.
struct WindowAxis {
  std::int64_t kernel;
  std::int64_t stride;
  std::int64_t dilation;
  std::int64_t before;  ///< Padding.
  std::int64_t after;
  std::int64_t input = kAny;
  std::int64_t output = kAny;

  /// The cells from the window's first to its last.
  std::int64_t span() const { return (kernel - 1) * dilation + 1; }
};

struct Window {
  WindowAxis rows;
  WindowAxis columns;
};

Attributes window_attributes(Size2d stride, const Padding& padding, Size2d dilation);

/// Throws unless `shape` has the axes of a batch of images.
void require_images(const Shape& shape);

/// The window of a convolution or a pooling over `images`, with "same" padding worked out.
Window resolve_window(const Attributes& attributes, const Shape& images, Size2d kernel);

}  // namespace covey
