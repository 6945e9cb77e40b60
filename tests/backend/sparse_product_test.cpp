#include <hwy/targets.h>

#include <cmath>
#include <limits>
#include <random>

#include "backend/cpu/simd/sparse_gemm.h"
#include "support/expect.h"

namespace covey::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Has AVX2's kernels run on a processor that has better ones too.
class SparseProduct : public testing::Test {
 protected:
  void SetUp() override {
    if ((hwy::SupportedTargets() & HWY_AVX2) == 0) GTEST_SKIP() << "only AVX2 skips zeros";
    hwy::SetSupportedTargetsForTest(HWY_AVX2 | HWY_STATIC_TARGET);
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

Numbers mostly_zeros(const Shape& shape, unsigned seed) {
  Numbers values = numbers(random_floats(shape, seed, -3, 1));
  for (double& value : values) value = value < 0 ? 0 : value - 0.5;
  return values;
}

std::int64_t columns_skipping_zeros(const Tensor& a, const Tensor& b) {
  const std::int64_t depth = b.shape()[0];
  const std::int64_t columns = b.shape()[1];
  std::vector<float> c(a.shape()[0] * columns);
  std::vector<float> scratch(cpu::kGemmScratchBytes / sizeof(float));
  return cpu::sparse_gemm({a.shape()[0], columns, depth, a.values<float>().data(), depth, 1,
                           b.values<float>().data(), columns, c.data(), columns},
                          scratch.data());
}

TEST_F(SparseProduct, IsChosenForWholePanelsOfFactorsThatAreMostlyZero) {
  const Tensor b = random_floats({100, 150}, 1);
  EXPECT_EQ(columns_skipping_zeros(floats({40, 100}, mostly_zeros({40, 100}, 2)), b), 128);
  EXPECT_EQ(columns_skipping_zeros(random_floats({40, 100}, 2), b), 0);
  EXPECT_EQ(columns_skipping_zeros(floats({1, 100}, Numbers(100)), b), 0);
}

TEST_F(SparseProduct, GivesEachRowTheBitsThatItHasAlone) {
  std::mt19937 random(5);
  const auto up_to = [&](unsigned most) { return static_cast<std::int64_t>(random() % most + 1); };
  for (unsigned seed = 0; seed < 60; ++seed) {
    const std::int64_t rows = 12 + up_to(seed % 8 == 0 ? 400 : 30);
    const std::int64_t depth = 15 + up_to(seed % 3 == 0 ? 20 : 300);
    const Graph graph;
    const Tensor factors = floats({rows, depth}, mostly_zeros({rows, depth}, seed));
    const Value a = graph.constant(factors);
    const Value b =
        graph.constant(random_floats({depth, seed % 2 == 0 ? 63 + up_to(140) : 128}, seed + 100));
    std::vector<Value> alone;
    for (std::int64_t row = 0; row < rows; ++row)
      alone.push_back(matmul(slice(a, 0, row, row + 1), b));
    const NamedTensors expected{{"c", evaluate(concat(alone, 0))}};
    const Value by_columns = graph.constant(evaluate(transpose(a, {1, 0})));
    EXPECT_TRUE(same_bits({{"c", evaluate(matmul(a, b))}}, expected)) << seed;
    EXPECT_TRUE(
        same_bits({{"c", evaluate(matmul(by_columns, b, {.transpose_a = true}))}}, expected))
        << seed;
  }
}

TEST_F(SparseProduct, LosesNothingThatIsNotFinite) {
  constexpr std::int64_t kRows = 32;
  constexpr std::int64_t kDepth = 200;
  for (const std::int64_t columns : {64, 128}) {
    const auto product = [&](const Numbers& a, const Numbers& b) {
      const Graph graph;
      return numbers(evaluate(matmul(graph.constant(floats({kRows, kDepth}, a)),
                                     graph.constant(floats({kDepth, columns}, b)))));
    };
    for (const double odd : {kInfinity, -kInfinity, std::nan("")}) {
      Numbers a(kRows * kDepth);
      Numbers b(kDepth * columns, 1);
      b[171 * columns - 1] = odd;
      Numbers expected(kRows * columns);
      for (std::int64_t row = 1; row <= kRows; ++row) expected[row * columns - 1] = std::nan("");
      EXPECT_TRUE(close(product(a, b), expected)) << "no row has a term with it";

      a[3 * kDepth + 170] = 1;
      std::fill_n(expected.begin() + 3 * columns, columns, 1);
      expected[4 * columns - 1] = odd;
      EXPECT_TRUE(close(product(a, b), expected)) << "one row has";

      a[3 * kDepth + 170] = odd;
      expected.assign(expected.size(), 0);
      std::fill_n(expected.begin() + 3 * columns, columns, odd);
      EXPECT_TRUE(close(product(a, Numbers(b.size(), 1)), expected));
    }
  }
}

}  // namespace
}  // namespace covey::test
