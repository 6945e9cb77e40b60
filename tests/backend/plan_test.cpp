#include <cfenv>

#include "compiler/arena.h"
#include "runtime/runner.h"
#include "support/expect.h"

namespace covey::test {
namespace {

constexpr std::size_t kMegabyte = 1 << 20;

std::size_t workspace_bytes(const Signature& signature, const CompileOptions& options) {
  return backend_of(Device::cpu())
      ->compile(bind_shapes(signature, *backend_of(Device::cpu())).program, options)
      ->workspace_bytes(1);
}

Variable megabyte_matrix(const Graph& graph) {
  return graph.scope().variable("w", {512, 512}, nn::zeros());
}

TEST(Plan, KeepsAnElementwiseChainOutOfMemory) {
  const Value x = megabyte_matrix(Graph());
  const Signature signature{.outputs = {edge_of(tanh(exp(x * 2) + x) - 1)}};
  EXPECT_GT(workspace_bytes(signature, {.fuse = false}), kMegabyte);
  EXPECT_LT(workspace_bytes(signature, {}), kMegabyte / 8);
}

TEST(Plan, ReusesBuffersThatAreNoLongerNeeded) {
  Value x = megabyte_matrix(Graph());
  for (int i = 0; i < 10; ++i) x = softmax(x);
  EXPECT_EQ(workspace_bytes({.outputs = {edge_of(x)}}, {.reuse_buffers = false}), 9 * kMegabyte);
  EXPECT_EQ(workspace_bytes({.outputs = {edge_of(x)}}, {}), 2 * kMegabyte);
}

TEST(Plan, StoresNeitherAWeightsGradientNorItsNewValue) {
  const Graph graph;
  const Variable weight = megabyte_matrix(graph);
  const Value x = graph.constant(Tensor(DType::f32, {4, 512}));
  Signature signature;
  signature.add_update(graph.state(), nn::minimize(graph.scope("adam"), nn::AdamW{},
                                                   sum(matmul(x, weight)), {weight}));
  EXPECT_LT(workspace_bytes(signature, {}), kMegabyte / 3);
}

TEST(Plan, IsSharedByGraphsThatDifferOnlyInNumbers) {
  const Environment environment{.memory_limit = 1 << 30, .workers = 1};
  for (const double rate : {0.1, 0.2, 0.3}) {
    const Graph graph;
    const Value output = nn::dropout(graph.scope("drop").training(),
                                     graph.constant(floats({2}, {rate, 1})), {.rate = rate});
    Runner({graph, 0, environment}).run({.outputs = {output}}, {}, Pool({.workers = 1}));
  }
  EXPECT_EQ(environment.caches->plans.size(), 1U);
}

TEST(Plan, IgnoresAndRestoresTheCallersFloatSettings) {
  const Graph graph;
  const Value image = graph.constant(random_floats({1, 8, 8, 8}, 1));
  const Value output = conv2d(image / 3, graph.constant(random_floats({3, 3, 8, 8}, 2)));
  const Tensor usual = evaluate(output);
  std::fesetround(FE_UPWARD);
  const Tensor found = evaluate(output);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(same_bits({{"y", found}}, {{"y", usual}}));

  EXPECT_EQ(evaluate(graph.constant(1e-20) * 1e-20).item(), 0);
  const volatile float tiny = 1e-20F;
  EXPECT_GT(tiny * tiny, 0);
}

TEST(Arena, NeverOverlapsBuffersThatLiveTogether) {
  const Numbers draws = numbers(random_floats({600}, 3, 0, 40));
  std::vector<Lifetime> buffers;
  for (std::size_t i = 0; i < draws.size(); i += 3) {
    const int first = static_cast<int>(draws[i]);
    buffers.push_back({static_cast<std::size_t>(draws[i + 1] * 100), first,
                       first + static_cast<int>(draws[i + 2] / 8)});
  }
  const ArenaLayout layout = lay_out_arena(buffers);
  for (std::size_t a = 0; a < buffers.size(); ++a) {
    EXPECT_LE(layout.offsets[a] + buffers[a].bytes, layout.bytes);
    for (std::size_t b = 0; b < a; ++b) {
      if (buffers[a].last < buffers[b].first || buffers[b].last < buffers[a].first) continue;
      EXPECT_TRUE(layout.offsets[a] + buffers[a].bytes <= layout.offsets[b] ||
                  layout.offsets[b] + buffers[b].bytes <= layout.offsets[a]);
    }
  }
}

}  // namespace
}  // namespace covey::test
