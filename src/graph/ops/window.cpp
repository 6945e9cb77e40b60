#include "graph/ops/window.h"

#include <algorithm>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/integers.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

/// Unless the image itself is larger. Kernels take ages to build for absurd windows.
constexpr std::int64_t kMostPadding = 1024;

/// `side` is 0 for the height and 1 for the width.
WindowAxis resolve_side(const Attributes& attributes, const Shape& images, std::int64_t kernel,
                        std::size_t side) {
  WindowAxis axis{.kernel = kernel,
                  .stride = attributes.list("stride", 2)[side],
                  .dilation = attributes.list("dilation", 2)[side],
                  .before = attributes.list("padding", 4)[2 * side],
                  .after = attributes.list("padding", 4)[2 * side + 1],
                  .input = images[static_cast<int>(side) + 1]};
  kCount.check("kernel", axis.kernel);
  kCount.check("stride", axis.stride);
  kCount.check("dilation", axis.dilation);
  kCountOrZero.check("padding", axis.before);
  kCountOrZero.check("padding", axis.after);
  if (axis.input == kAny) return axis;
  if (attributes.flag("same")) {
    const std::int64_t covered =
        (divide_up(axis.input, axis.stride) - 1) * axis.stride + axis.span();
    const std::int64_t padding = std::max<std::int64_t>(covered - axis.input, 0);
    axis.before = padding / 2;
    axis.after = padding - axis.before;
  }
  if (const std::int64_t most = std::max(axis.input, kMostPadding);
      std::max(axis.before, axis.after) > most) {
    fail<ShapeError>(
        "the window needs {} cells of padding on one side of images of shape {}, and the limit is "
        "{}",
        std::max(axis.before, axis.after), images, most);
  }
  const std::int64_t padded = axis.before + axis.input + axis.after;
  if (axis.input == 0 || padded < axis.span()) {
    fail<ShapeError>("a window {} cells {} does not fit in images of shape {}", axis.span(),
                     side == 0 ? "high" : "wide", images);
  }
  axis.output = (padded - axis.span()) / axis.stride + 1;
  return axis;
}

}  // namespace

Attributes window_attributes(Size2d stride, const Padding& padding, Size2d dilation) {
  return {{"stride", {stride.height, stride.width}},
          {"dilation", {dilation.height, dilation.width}},
          {"padding", as_list(padding.cells())},
          {"same", {padding.is_same()}}};
}

void require_images(const Shape& shape) {
  if (shape.rank() != 4) {
    fail<ShapeError>("takes images of shape [batch, height, width, channels], but was given {}",
                     shape);
  }
}

Window resolve_window(const Attributes& attributes, const Shape& images, Size2d kernel) {
  require_images(images);
  return {resolve_side(attributes, images, kernel.height, 0),
          resolve_side(attributes, images, kernel.width, 1)};
}

}  // namespace covey
