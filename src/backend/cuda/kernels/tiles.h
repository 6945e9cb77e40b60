#pragma once

#include <optional>
#include <string>

#include "backend/cuda/kernels/kernels.h"
#include "base/integers.h"

namespace covey::cuda {

/// As the kernel's `Tile` has them.
struct Tile {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  int side;
  int buffers;

  int threads() const { return static_cast<int>(rows * columns) / (side * side); }
  std::int64_t count_in(const Product& product) const;
  std::string type() const;
};

/// One that suits so many `trials` of a product whose depth is summed in `parts`; or nothing, if
/// it would leave most of any tile empty. The choice changes no bit.
std::optional<Tile> choose_tile(const Product& product, const Pieces& parts, std::int64_t trials);

}  // namespace covey::cuda
