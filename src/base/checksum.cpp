#include "base/checksum.h"

#include <isa-l/crc.h>

namespace covey {

std::uint32_t crc32c(std::string_view bytes, std::uint32_t before) {
  constexpr std::size_t kMostAtOnce = std::size_t{1} << 30U;  // ISA-L counts in an int.
  std::uint32_t state = ~before;
  for (std::size_t done = 0; done < bytes.size(); done += kMostAtOnce) {
    const std::string_view part = bytes.substr(done, kMostAtOnce);
    // It does not write to them, whatever its signature says.
    state = crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(part.data())),
                        static_cast<int>(part.size()), state);
  }
  return ~state;
}

}  // namespace covey
