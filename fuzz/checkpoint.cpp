// A trial's checkpoint. Its checksum is put right first, or nothing would get past that.

#include "train/checkpoint.h"

#include "base/checksum.h"
#include "base/fail.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::string_view kKey = R"("covey_checksum":")";
  std::string bytes(reinterpret_cast<const char*>(data), size);
  if (const std::size_t key = bytes.find(kKey); key != std::string::npos) {
    bytes.erase(key + kKey.size(), 8);
    bytes.insert(key + kKey.size(), fmt::format("{:08x}", covey::crc32c(bytes)));
  }
  try {
    covey::decode_checkpoint(bytes, "0000");
  } catch (const covey::Error&) {
    return 0;
  }
  return 0;
}
