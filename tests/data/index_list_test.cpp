#include "data/index_list.h"

#include <gtest/gtest.h>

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

}  // namespace
}  // namespace covey::data
