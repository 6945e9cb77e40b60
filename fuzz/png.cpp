// PNG files. Each chunk is given its right checksum, which random changes would never meet.

#include <zlib.h>

#include <cstdint>
#include <string>

#include "covey/error.h"
#include "formats/image.h"

namespace {

void mend_checksums(std::string& bytes) {
  auto* file = reinterpret_cast<std::uint8_t*>(bytes.data());
  for (std::size_t chunk = 8; chunk + 12 <= bytes.size();) {
    std::size_t length = 0;
    for (int i = 0; i < 4; ++i) length = length << 8U | file[chunk + i];
    if (length > bytes.size() - chunk - 12) return;
    const uLong checksum = crc32(0, file + chunk + 4, length + 4);
    for (int i = 0; i < 4; ++i) file[chunk + 8 + length + i] = checksum >> (24 - 8 * i) & 0xFFU;
    chunk += length + 12;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace covey;
  std::string bytes(reinterpret_cast<const char*>(data), size);
  mend_checksums(bytes);
  try {
    const Shape shape = formats::image_shape(bytes);
    // Larger pictures only make the search slow.
    if (shape.size() > 1 << 20) return 0;
    const std::int64_t channels = size % 2 == 0 ? 1 : 3;
    if (formats::decode_image(bytes, channels).shape() != shape.with(2, channels)) __builtin_trap();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
