#include "data/records/records.h"
#include "input_file.h"
#include "records.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const covey::fuzz::InputAsFile file(data, size);
  covey::fuzz::fetch_some([&] {
    return covey::data::open_tfrecords("input", {file.path()},
                                       {.on_error = covey::data::OnError::skip});
  });
  return 0;
}
