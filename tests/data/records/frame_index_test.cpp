#include "data/records/frame_index.h"

#include <gtest/gtest.h>

#include <vector>

namespace covey::data {
namespace {

TEST(FrameIndex, KeepsOffsetsPastFourGibibytesAndThoseOfTheNextFile) {
  constexpr std::int64_t kWrap = std::int64_t{1} << 32;
  const std::vector<std::int64_t> offsets = {0, kWrap - 20, kWrap, kWrap + 116, 5 * kWrap + 1,
                                             0, 16};
  FrameIndex index;
  for (const std::int64_t offset : offsets)
    index.add({offset, 0,
               offset == kWrap + 116 ? FrameIndex::State::too_long : FrameIndex::State::sound});
  ASSERT_EQ(index.size(), std::ssize(offsets));
  for (std::int64_t i = 0; i < index.size(); ++i) EXPECT_EQ(index.offset(i), offsets[i]);
  EXPECT_EQ(index.frame(1, offsets[2]).length, 4U);
  EXPECT_EQ(index.frame(2, offsets[3]).length, 100U);
  EXPECT_EQ(index.frame(3, offsets[4]).state, FrameIndex::State::too_long);
}

}  // namespace
}  // namespace covey::data
