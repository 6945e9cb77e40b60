#include "cuda/card.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/op_checks.h"
#include "support/random_graph.h"

namespace covey::test {
namespace {

class CudaOp : public testing::TestWithParam<OpCase> {};

TEST_P(CudaOp, MatchesItsReferenceAndItsFiniteDifferences) {
  const EachSession on_card = [device = card()](const auto& check) { check({.device = device}); };
  expect_values_and_gradients(GetParam(), on_card);
  expect_special_values(GetParam(), on_card);
}

INSTANTIATE_TEST_SUITE_P(Cuda, CudaOp, testing::ValuesIn(all_cases()),
                         [](const auto& each) { return each.param.name; });

NamedTensors computed(const std::vector<Value>& outputs, const Device& device) {
  NamedTensors named;
  for (const Tensor& output :
       Session(outputs[0].graph(), {.seed = 3, .device = device}).run({outputs}))
    named[std::to_string(named.size())] = output;
  return named;
}

TEST(CudaKernels, ProductsHaveTheBitsOfTheCpuInEveryTile) {
  const Graph graph;
  std::vector<Value> products;
  for (const auto& [rows, depth, columns] : {std::array{1411, 19, 1413},
                                             {1408, 8, 1536},
                                             {1449, 128, 1452},
                                             {32, 128, 10},
                                             {33000, 9, 8},
                                             {8, 12, 33000},
                                             {65, 100, 67},
                                             {9, 33, 130},
                                             {130, 17, 12},
                                             {3, 70, 200}}) {
    products.push_back(matmul(graph.constant(random_floats({rows, depth}, 1)),
                              graph.constant(random_floats({depth, columns}, 2))));
  }
  EXPECT_TRUE(same_bits(computed(products, card()), computed(products, Device::cpu())));
}

// The CPU adds up parts of 128 terms.
TEST(CudaKernels, ADeepProductIsOneChainOfMultiplyAdds) {
  const Graph graph;
  for (const auto& [rows, depth, columns] : {std::array{9, 301, 9}, {40, 784, 128}}) {
    const Tensor a = random_floats({rows, depth}, 1);
    const Tensor b = random_floats({depth, columns}, 2);
    Numbers expected;
    for (int place = 0; place < rows * columns; ++place) {
      float sum = 0;
      for (int k = 0; k < depth; ++k)
        sum = std::fma(a.values<float>()[place / columns * depth + k],
                       b.values<float>()[k * columns + place % columns], sum);
      expected.push_back(sum);
    }
    EXPECT_EQ(numbers(computed({matmul(graph.constant(a), graph.constant(b))}, card()).at("0")),
              expected);
  }
}

TEST(CudaKernels, ATilesPaddingLeavesASumOfMinusZeroAsItIs) {
  const Graph graph;
  const Value tiny = graph.constant(floats({9, 9}, Numbers(81, 1e-30)));
  EXPECT_TRUE(std::signbit(numbers(computed({matmul(tiny, -tiny)}, card()).at("0"))[0]));
}

TEST(CudaKernels, LongSumsAgreeWithTheCpu) {
  const Graph graph;
  const Value tall = graph.constant(random_floats({70'001, 9}, 1));
  const Value wide = graph.constant(random_floats({3, 20'011}, 2));
  const std::vector<Value> sums = {matmul(tall, tall, {.transpose_a = true}) / 70'001,
                                   mean(tall, {0}),
                                   mean(tall),
                                   max(wide, {1}),
                                   log_softmax(wide),
                                   sum(cast(wide * 100, DType::i32), {1})};
  EXPECT_TRUE(all_close(computed(sums, card()), computed(sums, Device::cpu()), 1e-5));
}

TEST(CudaKernels, DrawsAndIntegersHaveTheBitsOfTheCpu) {
  const Graph graph;
  const Value extremes =
      graph.constant(floats({7}, {std::nan(""), 3e9, -3e9, 255.5, -1.5, 0, 1e-39}));
  const Value whole = cast(extremes, DType::i32);
  const std::vector<Value> values = {
      random_uniform(graph.scope("a"), {5, 43}),
      random_uniform(graph.scope("b"), {2048}),
      whole,
      whole * whole + whole,
      -whole,
      cast(extremes, DType::u8),
      cast(extremes, DType::boolean),
      transpose(cast(reshape(slice(extremes, 0, 0, 6), {2, 3}), DType::u8))};
  EXPECT_TRUE(same_bits(computed(values, card()), computed(values, Device::cpu())));
}

TEST(CudaKernels, ArithmeticActivationsAndAdamHaveTheBitsOfTheCpu) {
  const Graph graph;
  const Value x = graph.constant(random_floats({999}, 1, -9, 9));
  const Value y = graph.constant(random_floats({999}, 2, 0.1, 3));
  std::vector<Value> values = {x * y + x, x / y,   sqrt(y),         x % y,   floor(x), relu(x),
                               gelu(x),   silu(x), sigmoid(10 * x), tanh(x), erf(x)};
  const Value rate = graph.constant(0.1);
  std::ranges::copy(adam_step(x, y, x * y, y * y, {rate, rate, rate, rate, rate}),
                    std::back_inserter(values));
  EXPECT_TRUE(same_bits(computed(values, card()), computed(values, Device::cpu())));
}

class CudaRandomGraph : public testing::TestWithParam<unsigned> {};

TEST_P(CudaRandomGraph, HasTheSameBitsUnfusedAndAgreesWithTheCpu) {
  const RandomGraph graph(GetParam());
  const NamedTensors fused = graph.outcome({}, 1, card());
  EXPECT_TRUE(same_bits(graph.outcome({.fuse = false, .reuse_buffers = false}, 1, card()), fused));
  EXPECT_TRUE(all_close(fused, graph.outcome({}, 1), 1e-4));
}

INSTANTIATE_TEST_SUITE_P(Cuda, CudaRandomGraph, testing::Range(0U, 6U));

}  // namespace
}  // namespace covey::test
