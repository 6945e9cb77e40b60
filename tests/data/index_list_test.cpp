#include "data/index_list.h"

#include <gtest/gtest.h>

#include "base/random.h"

namespace covey::data {
namespace {

TEST(IndexList, GivesBackIndicesOfAnySize) {
  for (const std::int64_t largest : {7LL, (1LL << 32) - 1, 1LL << 32, (5LL << 40) + 3}) {
    const std::vector<std::int64_t> indices = {2, largest, 0, largest - 1};
    const IndexList list(indices);
    ASSERT_EQ(list.size(), 4);
    for (std::int64_t place = 0; place < 4; ++place) EXPECT_EQ(list[place], indices[place]);
  }
}

TEST(IndexList, ShufflesAsAVectorDoes) {
  for (const std::int64_t step : {3LL, (1LL << 31) + 1}) {
    Indices indices;
    for (std::int64_t place = 0; place < 20; ++place) indices.push_back(place * step);
    IndexList list(indices);
    list.shuffle(7);
    shuffle(indices, 7);
    EXPECT_EQ(list.all(), indices);
  }
}

TEST(IndexList, CountsAfreshInTheMemoryOfAnother) {
  EXPECT_EQ(IndexList::counting(3, IndexList({1LL << 40, 9})).all(), (Indices{0, 1, 2}));
}

TEST(IndexList, SlicesStopAtItsEnd) {
  const IndexList list({5, 6, 7});
  EXPECT_EQ(list.slice(1, 1), Indices{6});
  EXPECT_EQ(list.slice(1, 9), (Indices{6, 7}));
  EXPECT_EQ(list.slice(4, 2), Indices{});
}

}  // namespace
}  // namespace covey::data
