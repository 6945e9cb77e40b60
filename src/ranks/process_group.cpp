#include "covey/process_group.h"

#include "base/bounds.h"
#include "base/fail.h"
#include "base/wording.h"
#include "ranks/shard_cut.h"
#include "ranks/wire.h"

namespace covey {

ProcessGroup::ProcessGroup(std::string_view name) {
  if (name != "mpi")
    fail<ArgumentError>("the target is {}, but must be \"mpi\" or a communicator", in_quotes(name));
  wire_ = open_mpi_wire(std::nullopt);
}

ProcessGroup ProcessGroup::from_mpi(int communicator) {
  return ProcessGroup(open_mpi_wire(communicator));
}

int ProcessGroup::rank() const { return wire_->rank(); }
int ProcessGroup::size() const { return wire_->size(); }

std::pair<std::int64_t, std::int64_t> ProcessGroup::own_rows(std::int64_t rows,
                                                             std::int64_t shards) const {
  kCount.check("rows", rows);
  kCountOrZero.check("shards", shards);
  const ShardCut cut = ShardCut::even(rows, shards > 0 ? shards : size(), size());
  return {cut.first_row_of(rank()), cut.first_row_of(rank() + 1)};
}

}  // namespace covey
