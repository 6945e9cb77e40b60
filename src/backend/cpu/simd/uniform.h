#pragma once

#include <cstdint>

namespace covey::cpu {

/// Numbers are made in groups of this many, from 16 counters.
inline constexpr std::int64_t kUniformGroup = 64;

/// Writes the elements from `first` on of one draw in [0, 1).
/// Element i is the top 24 bits of word i % 64 / 16 of philox(i / 64 * 16 + i % 16, draw, key),
/// whatever the width of the processor's vectors.
void draw_uniform(std::uint64_t key, std::uint64_t draw, std::int64_t first, std::int64_t count,
                  float* to);

}  // namespace covey::cpu
