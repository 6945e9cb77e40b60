#include "base/random.h"

#include <utility>

namespace covey {

std::uint64_t derive_key(std::uint64_t key, std::uint64_t number) {
  const PhiloxBlock bits = philox(number, 0, key);
  return (std::uint64_t{bits[1]} << 32U) | bits[0];
}

std::uint64_t derive_key(std::uint64_t key, std::string_view name) {
  key = derive_key(key, name.size());
  for (const char letter : name) key = derive_key(key, static_cast<unsigned char>(letter));
  return key;
}

void shuffle(std::span<std::int64_t> items, std::uint64_t key) {
  // std::shuffle is not used because its draws differ between standard libraries.
  for (std::size_t count = items.size(); count > 1; --count) {
    std::swap(items[count - 1], items[derive_key(key, count) % count]);
  }
}

}  // namespace covey
