#pragma once

// Numbers as programs write them, which most cells are.

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "data/tables/cell_text.h"

namespace covey::data {

/// NaN unless all of `text` is a number with a decimal point or none. Too large a one is infinite.
double parse_plain(std::string_view text);

/// What `read_number` gives for a `text` that `parse_plain` takes for `value`; or nothing if that
/// takes more care.
Readings readings_of_plain(double value, std::string_view text);

struct ShortNumber {
  double value = NAN;
  /// The digits after the point, or -1 without one.
  int decimals = -1;
};

/// The number in the last `count` of the eight bytes before `end`; or -1 if they are not all
/// digits.
inline std::int64_t last_digits(const char* end, int count) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  std::uint64_t word = 0;
  std::memcpy(&word, end - sizeof(word), sizeof(word));
  word = (word ^ '0' * kOnes) & ~std::uint64_t{0} << (64 - 8 * count);
  if (((word | (word + 0x76 * kOnes)) & 0x80 * kOnes) != 0) return -1;
  // Neighbours are joined into pairs, fours and the whole.
  word = (10 * word + (word >> 8U)) & 0x00FF00FF00FF00FF;
  word = (100 * word + (word >> 16U)) & 0x0000FFFF0000FFFF;
  return static_cast<std::uint32_t>(10000 * word + (word >> 32U));
}

/// As `parse_plain` and twice as fast, but only for up to 15 digits and no exponent. Those digits
/// and the power of ten are exact doubles, so that their quotient is rounded correctly.
[[gnu::always_inline]] inline ShortNumber parse_short(std::string_view text) {
  static constexpr auto kPowers = [] {
    std::array<std::int64_t, 15> powers = {1};
    for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
    return powers;
  }();
  if (text.empty()) return {};
  // The sign is taken without a branch, which would be a toss-up.
  const int minus = text[0] == '-' ? 1 : 0;
  const char* const first = text.data() + minus;
  const char* const end = text.data() + text.size();
  if (end - first > std::ssize(kPowers)) return {};
  const char* at = first;
  std::int64_t digits = 0;
  for (; at != end && is_digit(*at); ++at) digits = 10 * digits + (*at - '0');
  if (at == first) return {};
  const double sign = 1 - 2 * minus;
  if (at == end) return {sign * static_cast<double>(digits)};
  if (*at++ != '.') return {};
  const auto decimals = static_cast<int>(end - at);
  if (text.size() >= 8 && decimals >= 1 && decimals <= 8) {
    const std::int64_t fraction = last_digits(end, decimals);
    if (fraction < 0) return {};
    digits = digits * kPowers[decimals] + fraction;
  } else {
    for (; at != end && is_digit(*at); ++at) digits = 10 * digits + (*at - '0');
    if (at != end) return {};
  }
  return {static_cast<double>(digits) / (sign * static_cast<double>(kPowers[decimals])), decimals};
}

}  // namespace covey::data
