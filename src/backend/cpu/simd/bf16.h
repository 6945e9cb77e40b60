#pragma once

// Turns floats into bf16, to the nearest and ties to even, and back.

#include <cstdint>

namespace covey::cpu {

/// The upper half of a float.
enum class Bf16 : std::uint16_t {};

/// Two neighbouring terms of a sum, the first in the lower half. Kernels move it as a float.
using Bf16Pair = float;

/// Where `f32` values lie, which may be kept as bf16.
struct Elements {
  const void* first = nullptr;
  bool is_narrow = false;

  std::int64_t bytes_each() const { return is_narrow ? 2 : 4; }
  Elements operator+(std::int64_t count) const {
    return {static_cast<const char*>(first) + count * bytes_each(), is_narrow};
  }
};

/// Rows of such values, `stride` apart.
struct ElementRows {
  Elements elements;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t stride;
};

/// Without them, products have the same results, and are slower than in `f32`.
bool has_bf16_instructions();

/// Writes floats that bf16 holds exactly.
void widen_bf16(Elements from, std::int64_t count, float* to);
void narrow_to_bf16(Elements from, std::int64_t count, Bf16* to);

/// Pairs neighbours within each row, and the last with 0 if it is left over.
void pair_columns(const ElementRows& from, Bf16Pair* to, std::int64_t to_stride);

/// Pairs each even row with the next, or with zeros, into rows that are filled up to `width`.
void pair_rows(const ElementRows& from, Bf16Pair* to, std::int64_t width);

/// Pairs two arrays, each of which goes on with zeros up to the longer one's end.
void pair_arrays(Elements first, std::int64_t first_count, Elements second,
                 std::int64_t second_count, Bf16Pair* to);

}  // namespace covey::cpu
