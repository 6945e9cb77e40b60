#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "covey/pool.h"

namespace covey {

/// `pool` if there is one, or else a new pool of `workers`, the value of the option so named.
Pool resolve_pool(const std::optional<Pool>& pool, std::string_view option, int workers);

/// A new pool of all cores for work of so many `tiles`. For one tile, it spares counting them.
inline Pool pool_for(std::int64_t tiles) { return Pool({.workers = tiles > 1 ? 0 : 1}); }

/// The workers' time that one user of a pool, such as a job, has had.
struct Account {
  std::atomic<std::int64_t> nanoseconds = 0;

  /// Puts the tasks that it has queued before all others.
  void hurry() { nanoseconds = -1; }
};

namespace detail {

/// The threads behind a `Pool`. They run the oldest task of the account that has had least time,
/// and a thread that has no task helps with the tiles of one that has. Any thread may call any
/// function.
class Workers {
 public:
  explicit Workers(int size);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  /// Waits for all tasks, so a task must not hold the pool's last handle.
  ~Workers();

  int size() const { return size_; }

  /// Queues `task`, which must not throw.
  void submit(std::shared_ptr<Account> account, std::function<void()> task);

  /// Calls `function(tile, seat)` for each tile below `count`, on this thread and on idle workers,
  /// without allocating. Calls that overlap have different seats, all below `size()`. If tiles
  /// throw, the exception of the lowest comes back.
  template <class Function>
  void for_each_tile(std::int64_t count, const Function& function) {
    share(count, &function, [](const void* context, std::int64_t tile, int seat) {
      (*static_cast<const Function*>(context))(tile, seat);
    });
  }

 private:
  using TileFunction = void (*)(const void* context, std::int64_t tile, int seat);
  class Crew;

  void share(std::int64_t count, const void* context, TileFunction function);
  Crew& crew();

  int size_;
  std::atomic<Crew*> crew_;  // Owned; atomic because the first user after a fork replaces it.
};

}  // namespace detail
}  // namespace covey
