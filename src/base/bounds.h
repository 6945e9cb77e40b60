#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

namespace covey {

/// The numbers that an option may take. No infinity or NaN is among them.
struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool low_allowed = true;
  bool high_allowed = true;

  bool holds(double value) const;

  /// Throws an `ArgumentError` that names the option unless `value` is within the bounds.
  void check(std::string_view option, double value) const;
  void check(std::string_view option, std::int64_t value) const;
};

inline constexpr Bounds kFinite{};
inline constexpr Bounds kNotNegative{.low = 0};
inline constexpr Bounds kPositive{.low = 0, .low_allowed = false};
inline constexpr Bounds kZeroToOne{.low = 0, .high = 1};
inline constexpr Bounds kZeroToBelowOne{.low = 0, .high = 1, .high_allowed = false};
inline constexpr Bounds kBetweenZeroAndOne{0, 1, false, false};

/// Counts and sizes, which kernels and step counters hold in 32 bits.
inline constexpr Bounds kCount{.low = 1, .high = std::numeric_limits<std::int32_t>::max()};
inline constexpr Bounds kCountOrZero{.low = 0, .high = kCount.high};

}  // namespace covey
