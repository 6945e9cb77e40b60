// A fuzzer cannot forge checksums, so its input is cut into records at "####" and framed here.

#include "data/records/records.h"
#include "formats/tfrecord.h"
#include "input_file.h"
#include "records.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string framed;
  for (std::string_view rest(reinterpret_cast<const char*>(data), size); !rest.empty();) {
    const std::string_view record = rest.substr(0, rest.find("####"));
    framed += covey::formats::frame_record(record);
    rest.remove_prefix(std::min(rest.size(), record.size() + 4));
  }
  const covey::fuzz::InputAsFile file(reinterpret_cast<const std::uint8_t*>(framed.data()),
                                      framed.size());
  covey::fuzz::fetch_some([&] { return covey::data::open_tfrecords("input", {file.path()}, {}); });
  return 0;
}
