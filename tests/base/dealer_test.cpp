#include "base/dealer.h"

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

namespace covey {
namespace {

std::vector<std::int64_t> taken_from(Dealer& dealer, int lane) {
  std::vector<std::int64_t> taken;
  dealer.take_each(lane, [&](std::int64_t number) { taken.push_back(number); });
  return taken;
}

TEST(Dealer, AThreadStartsInItsOwnLane) {
  Dealer dealer(7, 3);
  EXPECT_EQ(taken_from(dealer, 1), (std::vector<std::int64_t>{2, 3, 4, 5, 6, 0, 1}));
}

TEST(Dealer, DealsEachNumberOnce) {
  for (const int threads : {1, 2, 5, 100}) {
    for (int count = 0; count < 20; ++count) {
      Dealer dealer(count, threads);
      EXPECT_EQ(dealer.has_any(), count > 0);
      std::vector<std::int64_t> taken = taken_from(dealer, threads - 1);
      std::ranges::sort(taken);
      std::vector<std::int64_t> all(count);
      std::iota(all.begin(), all.end(), 0);
      EXPECT_EQ(taken, all);
      EXPECT_FALSE(dealer.has_any());
      EXPECT_TRUE(taken_from(dealer, 0).empty());
    }
  }
}

}  // namespace
}  // namespace covey
