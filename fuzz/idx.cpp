#include "formats/idx.h"

#include "data/arrays/array_files.h"
#include "input_file.h"
#include "records.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const covey::fuzz::InputAsFile file(data, size);
  try {
    covey::formats::read_idx(*covey::formats::open_stream(file.path()));
  } catch (const covey::Error&) {
    return 0;
  }
  // In memory, and as if too large for it.
  for (const std::int64_t memory : {1 << 30, 16})
    covey::fuzz::fetch_some(
        [&] { return covey::data::open_arrays(covey::data::Location(file.path()), memory); });
  return 0;
}
