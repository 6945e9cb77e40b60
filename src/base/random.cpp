#include "base/random.h"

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

}  // namespace covey
