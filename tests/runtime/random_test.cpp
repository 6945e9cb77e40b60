#include "base/random.h"

#include <Random123/philox.h>

#include <algorithm>
#include <map>

#include "backend/cpu/simd/uniform.h"
#include "support/expect.h"

namespace covey::test {
namespace {

TEST(Random, UniformNumbersAreRandom123sPhilox) {
  std::vector<float> found(150);
  cpu::draw_uniform(0x1234567890ABCDEF, 0x500000007, 64, std::ssize(found), found.data());
  for (std::uint32_t i = 64; i < 64 + found.size(); ++i) {
    const auto bits =
        r123::Philox4x32()({{i / 64 * 16 + i % 16, 0, 7, 5}}, {{0x90ABCDEF, 0x12345678}});
    ASSERT_EQ(found[i - 64] * 0x1p24, bits[i % 64 / 16] >> 8U) << i;
  }
}

TEST(Random, AnElementDependsOnItsIndexAndNotOnTheShape) {
  const Numbers few = numbers(evaluate(random_uniform(Graph().scope("a"), {10, 1001})));
  const Numbers many = numbers(evaluate(random_uniform(Graph().scope("a"), {500'000})));
  EXPECT_TRUE(std::equal(few.begin(), few.end(), many.begin()));
}

TEST(Random, DrawsDifferBySeedPathAndUseAlone) {
  const auto draw = [](const Scope& scope, std::int64_t seed = 0) {
    return numbers(evaluate(random_uniform(scope, {4}), seed));
  };
  const Numbers alone = draw(Graph().scope("ab/c"));
  const Graph crowded;
  EXPECT_NE(draw(crowded.scope("a/bc")), alone);
  EXPECT_EQ(draw(crowded.scope("ab/c")), alone);
  EXPECT_NE(draw(crowded.scope("ab/c")), alone);
  EXPECT_NE(draw(Graph().scope("ab/c"), 1), alone);
}

TEST(Random, OnlyRunsThatDrawAdvanceTheCount) {
  const Graph graph;
  const Value noise = random_uniform(graph.scope(), {4});
  Session plain(graph);
  Session busy(graph);
  const Numbers first = numbers(plain.run({{noise}})[0]);
  EXPECT_EQ(numbers(busy.run({{noise}})[0]), first);
  const Variable late = graph.scope().variable("late", {4}, nn::normal(1));
  const Numbers initial = numbers(busy.run({{late, element_count(noise)}})[0]);
  const Numbers second = numbers(plain.run({{noise}})[0]);
  EXPECT_NE(second, first);
  EXPECT_EQ(numbers(busy.run({{noise}})[0]), second);
  EXPECT_EQ(numbers(Session(graph).get(late)), initial);
}

TEST(Random, ShufflingMakesEveryOrderEquallyLikely) {
  std::map<std::vector<std::int64_t>, int> counts;
  for (int key = 0; key < 6000; ++key) {
    std::vector<std::int64_t> order = {0, 1, 2};
    shuffle(order, key);
    ++counts[order];
  }
  EXPECT_EQ(counts.size(), 6U);
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 1000, 100);
}

}  // namespace
}  // namespace covey::test
