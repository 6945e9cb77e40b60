#include <random>

#include "backend/cpu/simd/tall_gemm.h"
#include "support/expect.h"

namespace covey::test {
namespace {

TEST(TallProduct, GivesEachRowTheBitsThatItHasInAShortBatch) {
  constexpr std::int64_t kShort = 200;
  if (!cpu::is_tall(4096, 512, 512)) GTEST_SKIP() << "this processor has too few registers";
  std::mt19937 random(3);
  const auto up_to = [&](unsigned most) { return static_cast<std::int64_t>(random() % most); };
  for (unsigned seed = 0; seed < 12; ++seed) {
    const std::int64_t rows = 768 + seed;
    const std::int64_t depth = 96 + up_to(seed % 3 == 0 ? 300 : 40);
    const std::int64_t columns = seed == 0 ? 96 : 96 + up_to(seed % 3 == 1 ? 700 : 48);
    ASSERT_TRUE(cpu::is_tall(rows, columns, depth));
    ASSERT_FALSE(cpu::is_tall(kShort, columns, depth));
    const Graph graph;
    const Value a = graph.constant(random_floats({rows, depth}, seed));
    const Value b = graph.constant(random_floats({depth, columns}, seed + 100));
    const Value bias = graph.constant(random_floats({columns}, seed + 200));
    const auto layer = [&](const Value& x) {
      return seed % 2 == 0 ? matmul(x, b) : tanh(matmul(x, b) + bias);
    };
    std::vector<Value> parts;
    for (std::int64_t row = 0; row < rows; row += kShort)
      parts.push_back(layer(slice(a, 0, row, std::min(row + kShort, rows))));
    EXPECT_TRUE(same_bits({{"c", evaluate(layer(a))}}, {{"c", evaluate(concat(parts, 0))}}))
        << seed;
  }
}

}  // namespace
}  // namespace covey::test
