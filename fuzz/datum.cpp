#include <cstdlib>

#include "covey/error.h"
#include "formats/caffe.h"
#include "formats/storage.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace covey::formats;
  try {
    const Datum datum = parse_datum({reinterpret_cast<const char*>(data), size});
    if (datum.is_encoded) return 0;
    const covey::Tensor pixels = datum_pixels(datum);
    const std::string again = encode_datum(pixels, {}, datum.label);
    if (bytes_of(datum_pixels(parse_datum(again))) != bytes_of(pixels)) std::abort();
  } catch (const covey::Error&) {
    return 0;
  }
  return 0;
}
