// A program of its own, since it replaces `new`.

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>

#include "covey/covey.h"
#include "nn/scoreboard.h"
#include "runtime/session_state.h"

namespace {
std::atomic<std::int64_t> allocations = 0;
}

void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  ++allocations;
  return std::aligned_alloc(static_cast<std::size_t>(alignment), size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }

namespace covey {
namespace {

/// Takes a step as a trial does, and then counts those of three more.
std::int64_t allocations_when_warm(const ModelFunction& body, const Tensor& batch, int workers) {
  const Graph graph;
  const Tensor labels(DType::i32, {batch.shape()[0]});
  const Value x = graph.input("x", batch.dtype(), batch.shape());
  const Value y = graph.input("y", DType::i32, labels.shape());
  const Scope net = graph.scope("net");
  const Value logits = nn::dense(net / "out", flatten(body(net.training(), x)), {.units = 10});
  const Value loss = nn::cross_entropy(logits, y);
  const Update update = nn::minimize(graph.scope("adam"), nn::Adam{}, loss, net.parameters());
  nn::Scoreboard scoreboard({{"accuracy", nn::accuracy(logits, y)}});

  const Pool pool({workers});
  SessionState state(graph, 0, {std::int64_t{1} << 32, workers});
  state.initialize(state.pending(), {}, pool);
  Signature signature;
  signature.add_request(graph.state(), {scoreboard.values(), {update}});
  const std::vector<Tensor> fed = signature.feed(graph.state(), {{x, batch}, {y, labels}});
  PreparedRun run = state.prepare(signature);
  std::vector<Tensor> outputs = run.allocate_outputs();
  const std::unique_ptr<Stream> stream = state.environment().backend->stream();
  const auto count_steps = [&](int steps) {
    const std::int64_t before = allocations;
    for (int step = 0; step < steps; ++step) {
      state.run(run, fed, outputs, {*stream, pool});
      scoreboard.add(outputs);
    }
    return allocations - before;
  };
  EXPECT_GT(count_steps(1), 0);
  return count_steps(3);
}

TEST(WarmSteps, AllocateNothing) {
  const auto dense = [](const Scope& scope, const Value& x) {
    return nn::dropout(scope / "drop", nn::dense(scope / "hidden", x, {512, Activation::relu}));
  };
  const auto convolutional = [](const Scope& scope, const Value& x) {
    return nn::max_pool(
        scope / "pool",
        nn::batch_norm(scope / "norm",
                       nn::conv2d(scope / "strided", nn::conv2d(scope / "conv", x, {16}),
                                  {.filters = 8, .stride = 2})));
  };
  const auto sequential = [](const Scope& scope, const Value& ids) {
    const Value lengths = sequence_length(ids, 1);
    const Value x = nn::transformer(scope / "block", nn::embedding(scope / "embed", ids, {9, 32}),
                                    {.lengths = lengths});
    return nn::lstm(scope / "lstm", x, {.units = 64, .lengths = lengths}).output;
  };
  for (const int workers : {1, 3}) {
    EXPECT_EQ(allocations_when_warm(dense, Tensor(DType::f32, {64, 400}), workers), 0);
    EXPECT_EQ(allocations_when_warm(convolutional, Tensor(DType::f32, {16, 24, 24, 16}), workers),
              0);
    EXPECT_EQ(allocations_when_warm(sequential, Tensor(DType::i32, {32, 20}), workers), 0);
  }
}

}  // namespace
}  // namespace covey
