#include "compiler/arena.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/integers.h"
#include "base/memory.h"

namespace covey {

// The largest buffers go first, each into the lowest gap that holds it.
ArenaLayout lay_out_arena(std::span<const Lifetime> buffers) {
  std::vector<std::size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return buffers[i].bytes; });

  ArenaLayout layout{.offsets = std::vector<std::size_t>(buffers.size())};
  std::multimap<std::size_t, Lifetime> placed;
  for (const std::size_t index : order) {
    Lifetime buffer = buffers[index];
    buffer.bytes = round_up(buffer.bytes, kAlignment);
    if (buffer.bytes == 0) break;
    std::size_t offset = 0;
    for (const auto& [start, other] : placed) {
      if (start >= offset + buffer.bytes) break;
      if (other.first <= buffer.last && buffer.first <= other.last) {
        offset = std::max(offset, start + other.bytes);
      }
    }
    placed.emplace(offset, buffer);
    layout.offsets[index] = offset;
    layout.bytes = std::max(layout.bytes, offset + buffer.bytes);
  }
  return layout;
}

}  // namespace covey
