#include "base/workers.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <set>
#include <thread>

#include "support/expect.h"

namespace covey::test {
namespace {

/// Returns only if `count` tiles run at the same time.
std::set<int> seats_of_simultaneous_tiles(const Pool& pool, int count) {
  std::latch all_running(count);
  std::vector<int> seats(count);
  pool.state().for_each_tile(count, [&](std::int64_t tile, int seat) {
    seats[tile] = seat;
    all_running.arrive_and_wait();
  });
  return {seats.begin(), seats.end()};
}

TEST(Workers, RunTilesAtOnceOnDifferentSeats) {
  EXPECT_EQ(seats_of_simultaneous_tiles(Pool({.workers = 4}), 4), (std::set{0, 1, 2, 3}));
}

TEST(Workers, RunEachTileOnceForTasksAndCallersAlike) {
  std::vector<std::atomic<int>> counts(100);
  {
    const Pool pool({.workers = 3});
    const auto count_all = [&counts, &workers = pool.state()] {
      workers.for_each_tile(100, [&](std::int64_t tile, int) { ++counts[tile]; });
    };
    for (int round = 0; round < 200; ++round) {
      pool.state().submit(count_all);
      count_all();
    }
  }
  for (const std::atomic<int>& count : counts) EXPECT_EQ(count, 400);
}

TEST(Workers, ThrowTheLowestTilesException) {
  const auto fail_from_seven = [](std::int64_t tile, int) {
    if (tile >= 7) throw Error("tile " + std::to_string(tile) + ".");
  };
  EXPECT_ERROR(Error, Pool({.workers = 3}).state().for_each_tile(500, fail_from_seven), "tile 7.");
}

TEST(Workers, StartAgainInAForkedChild) {
  const Pool pool({.workers = 2});
  seats_of_simultaneous_tiles(pool, 2);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(static_cast<int>(seats_of_simultaneous_tiles(pool, 2).size()));
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) == 2);
}

TEST(Pool, RefusesANegativeSizeAndTwoBudgets) {
  EXPECT_ERROR(ArgumentError, Pool({.workers = -1}), "workers is -1");
  EXPECT_ERROR(ArgumentError, Session(Graph(), {.threads = 2, .pool = Pool()}),
               "either threads or a pool");
}

}  // namespace
}  // namespace covey::test
