#pragma once

#include <memory>

#include "covey/export.h"

namespace covey {

namespace detail {
class Workers;
}

struct PoolOptions {
  /// How many cores to use; 0 means all that the process may, by its affinity and cgroup quota.
  int workers = 0;
};

/// A budget of cores. Copies are handles to the same workers, and whatever is given one of them
/// shares that budget. Threads start when there is work for them, sleep when there is none, and
/// end with the last handle. Any thread may use a pool, and so may a child process after `fork`.
class COVEY_API Pool {
 public:
  explicit Pool(const PoolOptions& options = {});

  int workers() const;

  /// For Covey's own use.
  detail::Workers& state() const { return *state_; }

 private:
  std::shared_ptr<detail::Workers> state_;
};

}  // namespace covey
