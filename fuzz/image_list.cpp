#include "covey/error.h"
#include "data/image_files.h"
#include "input_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const covey::fuzz::InputAsFile file(data, size);
  try {
    covey::data::kind_of_list(file.path(), {reinterpret_cast<const char*>(data), size},
                              covey::data::Edition::latest);
    covey::data::read_image_list(file.path(), "");
  } catch (const covey::Error&) {
    return 0;
  }
  return 0;
}
