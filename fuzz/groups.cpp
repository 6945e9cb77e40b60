// The records of a model's groups; and the input as a record's text, whose checksum is put right.

#include "base/checksum.h"
#include "covey/error.h"
#include "models/group_table.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  const std::array<std::uint32_t, 4> head = {covey::crc32c(bytes),
                                             static_cast<std::uint32_t>(size)};
  covey::GroupTable table(covey::ModelGraph{});
  try {
    table.add_records(covey::storage_of(bytes));
    table.add_records(covey::storage_of(
        std::string(reinterpret_cast<const char*>(head.data()), sizeof(head)) + bytes));
  } catch (const covey::Error&) {
    return 0;
  }
  return 0;
}
