#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace covey {

/// A buffer that is in use from one position of a schedule to another, both included.
struct Lifetime {
  std::size_t bytes = 0;
  int first = 0;
  int last = 0;
};

struct ArenaLayout {
  std::vector<std::size_t> offsets;
  std::size_t bytes = 0;
};

/// Gives each buffer an aligned place that overlaps none in use at the same time.
ArenaLayout lay_out_arena(std::span<const Lifetime> buffers);

}  // namespace covey
