#include "formats/pickle.h"

#include "covey/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    covey::formats::decode_pickled_arrays({reinterpret_cast<const char*>(data), size});
  } catch (const covey::Error&) {
    return 0;
  }
  return 0;
}
