// The input as a checkpoint's index; and, to get past its checksums, as one entry and its shard.

#include "formats/tf_checkpoint.h"

#include "covey/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace covey::formats;
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  Spool shard;
  shard.append(bytes);
  try {
    decode_tf_checkpoint(ends_as_sorted_table(bytes) ? decode_sorted_table(bytes)
                                                     : SortedTable{{"", "\x08\x01"}, {"a", bytes}},
                         [&](std::int64_t, std::int64_t) -> const Storage& { return shard; });
  } catch (const covey::Error&) {
    return 0;
  }
  return 0;
}
