#include "covey/error.h"
#include "formats/caffe.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    covey::formats::parse_caffe_mean({reinterpret_cast<const char*>(data), size});
  } catch (const covey::Error&) {
    return 0;
  }
  return 0;
}
