#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace covey {

using PhiloxBlock = std::array<std::uint32_t, 4>;

inline constexpr int kPhiloxRounds = 10;
inline constexpr std::array<std::uint32_t, 2> kPhiloxFactors = {0xD2511F53, 0xCD9E8D57};
/// What each round adds to the halves of the key.
inline constexpr std::array<std::uint32_t, 2> kPhiloxBumps = {0x9E3779B9, 0xBB67AE85};

/// Philox4x32-10 (Salmon et al., 2011): 128 random bits as a pure function of a counter and a key.
constexpr PhiloxBlock philox(std::uint64_t counter_low, std::uint64_t counter_high,
                             std::uint64_t key) {
  auto x0 = static_cast<std::uint32_t>(counter_low);
  auto x1 = static_cast<std::uint32_t>(counter_low >> 32U);
  auto x2 = static_cast<std::uint32_t>(counter_high);
  auto x3 = static_cast<std::uint32_t>(counter_high >> 32U);
  auto key0 = static_cast<std::uint32_t>(key);
  auto key1 = static_cast<std::uint32_t>(key >> 32U);
  for (int round = 0; round < kPhiloxRounds; ++round) {
    const std::uint64_t first = std::uint64_t{kPhiloxFactors[0]} * x0;
    const std::uint64_t second = std::uint64_t{kPhiloxFactors[1]} * x2;
    x0 = static_cast<std::uint32_t>(second >> 32U) ^ x1 ^ key0;
    x1 = static_cast<std::uint32_t>(second);
    x2 = static_cast<std::uint32_t>(first >> 32U) ^ x3 ^ key1;
    x3 = static_cast<std::uint32_t>(first);
    key0 += kPhiloxBumps[0];
    key1 += kPhiloxBumps[1];
  }
  return {x0, x1, x2, x3};
}

/// A key for an independent stream, made from another key and a number or a name. A name is
/// prefixed with its length, so "ab" then "c" and "a" then "bc" give different keys.
std::uint64_t derive_key(std::uint64_t key, std::uint64_t number);
std::uint64_t derive_key(std::uint64_t key, std::string_view name);

/// Puts `items` in an order that depends only on `key` and on how many they are.
template <typename Items>
void shuffle(Items& items, std::uint64_t key) {
  // std::shuffle is not used because its draws differ between standard libraries.
  for (std::size_t count = items.size(); count > 1; --count)
    std::swap(items[count - 1], items[derive_key(key, count) % count]);
}

}  // namespace covey
