#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "covey/export.h"

namespace covey {

namespace detail {
class Wire;
}

/// Processes, or ranks, that train together: the `target` of a session or of `fit`. Copies are
/// handles to the same group. Every rank must make its groups, and the sessions and sweeps on each,
/// in the same order.
class COVEY_API ProcessGroup {
 public:
  /// "mpi" is all processes that `mpirun` has started, or without it this one alone. It loads Open
  /// MPI or MPICH, and starts that unless the program has, with `MPI_THREAD_MULTIPLE`.
  ProcessGroup(std::string_view name);
  ProcessGroup(const char* name) : ProcessGroup(std::string_view(name)) {}

  /// Those of a communicator, as `MPI_Comm_c2f` gives it.
  static ProcessGroup from_mpi(int communicator);

  int rank() const;
  int size() const;

  /// The rows of a batch that this rank feeds to a session with so many `shards`, as the first and
  /// the one after the last. 0 stands for a shard for each rank.
  std::pair<std::int64_t, std::int64_t> own_rows(std::int64_t rows, std::int64_t shards = 0) const;

  /// For Covey's own use.
  explicit ProcessGroup(std::shared_ptr<detail::Wire> wire) : wire_(std::move(wire)) {}
  const std::shared_ptr<detail::Wire>& wire() const { return wire_; }

 private:
  std::shared_ptr<detail::Wire> wire_;
};

}  // namespace covey
