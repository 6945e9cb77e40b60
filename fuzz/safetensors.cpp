#include "formats/safetensors.h"

#include "covey/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    covey::formats::Metadata metadata;
    covey::formats::decode_safetensors({reinterpret_cast<const char*>(data), size}, &metadata);
  } catch (const covey::Error&) {
    return 0;
  }
  return 0;
}
