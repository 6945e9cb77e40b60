#include "backend/cuda/kernels/tiles.h"

#include <algorithm>

namespace covey::cuda {
namespace {

/// What a tile has at most, and the side of the square that each of its threads computes.
struct TileKind {
  int side;
  std::int64_t threads;
  std::int64_t depth;
};

// The larger a thread's square, the less it reads for each sum, but the fewer threads there are to
// fill a card. Fewer threads hide less of the wait for memory, so they take deeper slices.
constexpr TileKind kLarge{8, 128, 16};
constexpr TileKind kMiddle{4, 256, 32};
constexpr TileKind kSmall{2, 128, 64};

/// The squarest one that does not reach far past a product whose parts have that `depth`.
Tile fitted(const Product& product, std::int64_t depth, const TileKind& kind) {
  constexpr std::int64_t kMostSharedFloats = 11'000;
  constexpr std::int64_t kMostFloatsInRegisters = 48;
  // These four count threads, of which a warp has up to 8 across.
  const std::int64_t wide = power_of_two_from(product.columns) / kind.side;
  const std::int64_t high = power_of_two_from(product.rows) / kind.side;
  std::int64_t across = std::clamp<std::int64_t>(wide, 2, kind.threads / 16);
  const std::int64_t down =
      std::max(std::min(high, kind.threads / across), kWarp / std::min<std::int64_t>(across, 8));
  across = std::max(across, std::min(wide, kind.threads / down));

  Tile tile{down * kind.side, across * kind.side, std::min(power_of_two_from(depth), kind.depth),
            kind.side, 1};
  for (;; tile.depth /= 2) {
    tile.buffers = tile.depth < depth ? 2 : 1;
    const std::int64_t floats = (tile.rows + tile.columns) * tile.depth;
    if (tile.depth <= 8 || (floats * tile.buffers <= kMostSharedFloats &&
                            floats <= kMostFloatsInRegisters * tile.threads()))
      return tile;
  }
}

}  // namespace

std::int64_t Tile::count_in(const Product& product) const {
  return product.batches * divide_up(product.rows, rows) * divide_up(product.columns, columns);
}

std::string Tile::type() const {
  return fmt::format("Tile<{}, {}, {}, {}, {}>", rows, columns, depth, side, buffers);
}

std::optional<Tile> choose_tile(const Product& product, const Pieces& parts, std::int64_t trials) {
  constexpr std::int64_t kLeastSide = 8;
  if (std::min({product.rows, product.columns, product.depth}) < kLeastSide) return std::nullopt;
  const std::int64_t depth = std::min(parts.size, product.depth);
  const std::int64_t results = parts.count() * product.batches * product.rows * product.columns;
  // One block does all of a tiny product, so that it can be part of a chain.
  if (results <= 4096 && results * depth <= 1 << 17)
    return fitted(product, depth, {results <= 1024 ? 2 : 4, kBlockThreads, 128});
  const bool is_long = depth >= 128 && std::max(product.rows, product.columns) >= 128;
  if (is_long && results * trials >= 1 << 21) return fitted(product, depth, kLarge);
  return fitted(product, depth, results * trials >= 1 << 18 ? kMiddle : kSmall);
}

}  // namespace covey::cuda
