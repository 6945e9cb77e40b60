#pragma once

#include <span>
#include <vector>

#include "data/images/canvas.h"

namespace covey::data {

/// An image, and the masks that move with it.
struct Scene {
  /// Throws unless it has the image's size. Constant borders will hold `fill`.
  void add_mask(Canvas mask, std::int64_t fill);

  Canvas image;
  std::vector<Canvas> masks = {};
};

/// Applies `transforms`, which `field_after` has accepted. A random one's draws depend on `key` and
/// on how many random ones came before it, of which `earlier_draws` are not in this list.
void apply_transforms(std::span<const Transform> transforms, std::uint64_t key,
                      std::int64_t earlier_draws, Scene& scene);

}  // namespace covey::data
