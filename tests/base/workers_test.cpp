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
      pool.state().submit(std::make_shared<Account>(), count_all);
      count_all();
    }
  }
  for (const std::atomic<int>& count : counts) EXPECT_EQ(count, 400);
}

TEST(Workers, ServeTheAccountThatHasHadLeastTimeButOweANewOneNothing) {
  const auto account_with = [](std::int64_t seconds) {
    auto account = std::make_shared<Account>();
    account->nanoseconds = seconds * 1'000'000'000;
    return account;
  };
  std::string order;
  const auto newcomer = account_with(0);
  const auto hurried = account_with(9000);
  {
    const Pool pool({.workers = 1});
    detail::Workers& workers = pool.state();
    workers.submit(account_with(1000), [&] {
      workers.submit(account_with(3000), [&] { order += "d"; });
      workers.submit(account_with(2000), [&] { order += "c"; });
      workers.submit(newcomer, [&] { order += "b"; });
      workers.submit(hurried, [&] { order += "a"; });
      hurried->hurry();
    });
  }
  EXPECT_EQ(order, "abcd");
  EXPECT_GT(newcomer->nanoseconds, account_with(1000)->nanoseconds);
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
