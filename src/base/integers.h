#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace covey {

template <std::integral T>
constexpr T divide_up(T count, std::type_identity_t<T> divisor) {
  return (count + divisor - 1) / divisor;
}

template <std::integral T>
constexpr T round_up(T count, std::type_identity_t<T> multiple) {
  return divide_up(count, multiple) * multiple;
}

/// Python's `a // b` and `a % b`. As in NumPy, both are 0 for a divisor of 0, and the one quotient
/// that is too large wraps around.
template <std::signed_integral T>
constexpr T remainder_down(T a, T b) {
  if (b == 0 || b == -1) return 0;
  const T rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <std::signed_integral T>
constexpr T divide_down(T a, T b) {
  if (b == 0) return 0;
  if (b == -1) return static_cast<T>(0 - static_cast<std::make_unsigned_t<T>>(a));
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// A count of things cut into pieces of one size, of which the last may be short.
struct Pieces {
  std::int64_t total = 0;
  std::int64_t size = 1;

  /// Pieces as equal as can be, each a `multiple` and, where that allows, `largest` at most.
  static constexpr Pieces even(std::int64_t total, std::int64_t largest,
                               std::int64_t multiple = 1) {
    const std::int64_t some = std::max<std::int64_t>(total, 1);
    const std::int64_t count =
        divide_up(some, std::max(largest / multiple, std::int64_t{1}) * multiple);
    return {total, std::min(some, round_up(divide_up(some, count), multiple))};
  }

  constexpr std::int64_t count() const { return divide_up(total, size); }
  constexpr std::int64_t first(std::int64_t piece) const { return piece * size; }
  constexpr std::int64_t length(std::int64_t piece) const {
    return std::min(size, total - first(piece));
  }
  constexpr std::int64_t end(std::int64_t piece) const { return first(piece) + length(piece); }
};

}  // namespace covey
