#pragma once

// Ops that slide a window over images of shape [batch, height, width, channels].

#include <array>
#include <cstdint>
#include <optional>

#include "covey/export.h"
#include "covey/value.h"

namespace covey {

/// How an image that is scaled gets the pixels between its pixels.
enum class Interpolation : std::uint8_t { bilinear, bicubic, nearest };

/// A height and a width. One number stands for both.
struct Size2d {
  constexpr Size2d(std::int64_t both = 0) : height(both), width(both) {}
  constexpr Size2d(std::int64_t rows, std::int64_t columns) : height(rows), width(columns) {}

  std::int64_t height;
  std::int64_t width;

  bool operator==(const Size2d&) const = default;
};

/// The cells added around an image before a window slides over it.
class Padding {
 public:
  constexpr Padding(std::int64_t all) : Padding(all, all) {}
  constexpr Padding(std::int64_t height, std::int64_t width)
      : Padding(height, height, width, width) {}
  constexpr Padding(std::int64_t top, std::int64_t bottom, std::int64_t left, std::int64_t right)
      : cells_{top, bottom, left, right} {}

  /// None: the window stays within the image.
  static constexpr Padding valid() { return {0}; }

  /// Enough for ceil(size / stride) outputs. An odd cell goes at the bottom and the right.
  static constexpr Padding same() {
    Padding padding(0);
    padding.same_ = true;
    return padding;
  }

  constexpr bool is_same() const { return same_; }

  /// Top, bottom, left and right, unless `is_same()`.
  constexpr const std::array<std::int64_t, 4>& cells() const { return cells_; }

 private:
  std::array<std::int64_t, 4> cells_;
  bool same_ = false;
};

struct ConvolutionOptions {
  Size2d stride = 1;
  Padding padding = Padding::same();
  Size2d dilation = 1;
  /// Input and output channels are split into this many groups that do not mix.
  std::int64_t groups = 1;
  /// For `conv2d_transpose` without "same" padding: more rows and columns, fewer than the stride,
  /// at the bottom and the right.
  Size2d output_padding = 0;
};

/// The cross-correlation of `x` with a `weight` of shape [height, width, in / groups, out].
COVEY_API Value conv2d(const Value& x, const Value& weight, const ConvolutionOptions& options = {});

/// The transpose of `conv2d`, which enlarges images: by `stride` exactly under "same" padding, and
/// otherwise to (size - 1) stride + (kernel - 1) dilation + 1 - padding + output_padding.
/// `weight` has shape [height, width, in / groups, out].
COVEY_API Value conv2d_transpose(const Value& x, const Value& weight,
                                 const ConvolutionOptions& options = {});

struct PoolingOptions {
  Size2d kernel = 2;
  /// The kernel's size unless given.
  std::optional<Size2d> stride = std::nullopt;
  Padding padding = Padding::valid();
};

/// The largest element of each window. The first of equal ones gets the gradient.
COVEY_API Value max_pool(const Value& x, const PoolingOptions& options = {});

/// The mean of each window, in which padding is not counted.
COVEY_API Value average_pool(const Value& x, const PoolingOptions& options = {});

}  // namespace covey
