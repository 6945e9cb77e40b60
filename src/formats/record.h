#pragma once

// What the formats that hold records have in common.

#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>

namespace covey::formats {

inline constexpr std::int64_t kLongestRecord = std::int64_t{1} << 30;

/// Is told of damage that a walk through a file meets. Unless it throws, the walk goes on with what
/// can still be trusted.
using DamageHandler = std::function<void(const std::string& problem)>;

/// The little-endian number at `offset`, which must lie within `bytes`.
template <class Number>
Number number_at(std::string_view bytes, std::size_t offset) {
  Number number;
  std::memcpy(&number, bytes.data() + offset, sizeof(number));
  return number;
}

}  // namespace covey::formats
