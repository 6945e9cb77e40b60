#include "covey/error.h"
#include "data/images/image_files.h"
#include "input_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const covey::fuzz::InputAsFile file(data, size);
  try {
    covey::data::try_picture_list(covey::data::Location(file.path()));
  } catch (const covey::Error&) {
    return 0;
  }
  return 0;
}
