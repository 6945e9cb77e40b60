#include <atomic>

#include "base/checksum.h"
#include "base/integers.h"
#include "base/random.h"
#include "base/workers.h"
#include "data/sample_reader.h"

namespace covey {

std::uint32_t detail::SampleReader::checksum_of(std::int64_t index) const {
  std::uint32_t checksum = 0;
  for (const data::Cell& cell : fetch({index}, data::Wanted(schema().fields.size(), true)))
    checksum = crc32c(cell.encoded.empty() ? bytes_of(cell.tensor) : cell.encoded, checksum);
  return checksum;
}

namespace data {

std::uint32_t DerivedReader::checksum_of(std::int64_t index) const {
  return inner_.reader().checksum_of(inner_index(index));
}

std::uint64_t checksum_of(const Source& source, const Pool& pool) {
  std::uint64_t key = derive_key(0, describe_fields(source.fields()));
  for (const std::string& name : source.classes()) key = derive_key(key, name);
  std::atomic<std::uint64_t> total = 0;
  const Pieces pieces{source.size(), 256};
  pool.state().for_each_tile(pieces.count(), [&](std::int64_t piece, int) {
    const std::int64_t first = pieces.first(piece);
    std::uint64_t part = derive_key(key, first);
    for (std::int64_t index = first; index < first + pieces.length(piece); ++index)
      part = derive_key(part, source.reader().checksum_of(index));
    total += part;
  });
  return total;
}

}  // namespace data
}  // namespace covey
