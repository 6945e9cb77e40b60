#include "data/records/records.h"
#include "input_file.h"
#include "records.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using covey::data::OnError;
  const covey::fuzz::InputAsFile file(data, size);
  for (const OnError on_error : {OnError::fail, OnError::skip})
    covey::fuzz::fetch_some(
        [&] { return covey::data::open_lmdb(file.path(), {.on_error = on_error}); });
  return 0;
}
