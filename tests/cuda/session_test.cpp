#include <sys/wait.h>
#include <unistd.h>

#include <cmath>

#include "cuda/card.h"
#include "support/process.h"

namespace covey::test {
namespace {

TEST(CudaTensor, MovesThereAndBack) {
  const Tensor original = floats({3, 2}, {1, 2, 3, 4, 5, 6});
  const Tensor moved = original.to(card());
  EXPECT_EQ(moved.device().name(), "cuda:0");
  EXPECT_ERROR(ArgumentError, moved.bytes(), "the tensor is on cuda:0");
  EXPECT_EQ(moved.to(card()).address(), moved.address());
  EXPECT_NE(moved.clone().address(), moved.address());
  const Tensor part = moved.clone().rows(1, 2).reshape({4}).to(DType::i32);
  EXPECT_EQ(part.device(), card());
  EXPECT_EQ(numbers(part.to(Device::cpu())), (Numbers{3, 4, 5, 6}));
  EXPECT_EQ(part.rows(2, 1).item(), 5);
  EXPECT_EQ(Tensor().to(card()).to(Device::cpu()).shape(), Shape{0});
}

TEST(CudaSession, IsFedFromAnyDeviceAndAnyRow) {
  const Graph graph;
  const Value x = graph.input("x", DType::f32, {kAny});
  const Value doubled = x * 2;
  const Tensor given = random_floats({2049}, 1);
  for (const std::int64_t first : {0, 1}) {
    const Numbers expected =
        numbers(Session(graph).run({{doubled}}, {{x, given.rows(first, 2048)}})[0]);
    for (const DeviceDescription& holder : list_devices().devices) {
      const Tensor fed = given.to(Device(holder.name)).rows(first, 2048);
      for (const Device& device : {Device::cpu(), card()})
        EXPECT_EQ(numbers(Session(graph, {.device = device}).run({{doubled}}, {{x, fed}})[0]),
                  expected);
    }
  }
}

TEST(CudaSession, TwoPrefetchingIteratorsBesideAPlainOneNeverMeet) {
  const data::Source source = data::from_arrays({{"x", floats({5, 1}, {0, 1, 2, 3, 4})}});
  const auto prefetching = [&] { return source.batch(1).prefetch_to_device(card(), 2); };
  const std::vector<data::Iterator> iterators = {prefetching(), prefetching(), source.batch(1)};
  EXPECT_EQ(prefetching().next()->at("x").device(), card());
  const Graph graph;
  const Session session(graph, {.device = card()});
  std::vector<Value> seen;
  for (const data::Iterator& iterator : iterators) {
    const NamedValues inputs = iterator.inputs(graph.scope().unique("in"));
    session.connect(inputs, iterator);
    seen.push_back(inputs.at("x") + 10);
  }
  for (int step = 0; step < 5; ++step) {
    for (const Value& value : seen) EXPECT_EQ(session.run({{value}})[0].item(), step + 10);
  }
  EXPECT_ERROR(EndOfDataError, session.run({{seen[0]}}), "has ended");
}

TEST(CudaSession, SavesWhatTheCpuRestoresAndTheReverse) {
  const Folder folder;
  const Training training(small_model);
  const Session whole(training.graph, {.device = card()});
  training.step(whole, 0, 6);
  Session moving(training.graph, {.device = card()});
  int done = 0;
  for (const Device& next : {Device::cpu(), card(), Device::cpu()}) {
    training.step(moving, done, done + 2);
    done += 2;
    moving.save(folder / "session.safetensors");
    moving = Session(training.graph,
                     {.device = next, .start_from = Weights(folder / "session.safetensors")});
  }
  EXPECT_TRUE(all_close(moving.weights(), whole.weights(), 1e-4));
}

TEST(CudaSession, ABadIndexIsNamedAndChangesNoVariable) {
  const Graph graph;
  const Variable table = graph.scope().variable("table", {4, 2}, nn::ones());
  const Value ids = graph.input("ids", DType::i32, {2, 3});
  const Update update =
      nn::minimize(graph.scope("sgd"), nn::Sgd{1}, sum(gather(table, ids)), {table});
  const Session session(graph, {.device = card()});
  EXPECT_ERROR(
      DataError,
      session.run({.updates = {update}}, {{ids, Tensor({2, 3}, {0, 1, 2, 3, 2'000'000'000, -1})}}),
      "element [1, 1] of the indices is 2000000000, but must be at least 0 and below 4");
  EXPECT_EQ(numbers(session.get(table)), Numbers(8, 1));
  session.run({.updates = {update}}, {{ids, Tensor({2, 3}, {0, 0, 0, 1, 1, 3})}});
  EXPECT_EQ(numbers(session.get(table)), (Numbers{-2, -2, -1, -1, 1, 1, 0, 0}));
}

TEST(CudaSession, ABadLengthOrKeyIsNamed) {
  const Graph graph;
  const Value given = graph.input("given", DType::i32, {2});
  const Value steps = nn::gru(graph.scope("gru"), graph.constant(random_floats({2, 3, 2}, 1)),
                              {.units = 2, .lengths = given})
                          .output;
  const LookupTable table(graph.constant(Tensor({3}, {9, 2, 5})),
                          graph.constant(floats({3}, {90, 20, 50})));
  const Value found = table.lookup(given);
  const Session session(graph, {.device = card()});
  EXPECT_EQ(numbers(session.run({{found}}, {{given, Tensor({2}, {5, 9})}})[0]), (Numbers{50, 90}));
  EXPECT_ERROR(DataError, session.run({{found}}, {{given, Tensor({2}, {2, 4})}}),
               "element 1 of the keys is 4");
  EXPECT_ERROR(DataError, session.run({{steps}}, {{given, Tensor({2}, {2, 4})}}),
               "row 1 has the length 4");
}

TEST(CudaSession, ChecksNumericsAndIsProfiled) {
  const Graph graph;
  const Value x = graph.input("x", DType::f32, {2});
  const Value y = exp(log(x) + 1);
  const Session session(graph, {.device = card()});
  EXPECT_ERROR(DivergenceError, check_numerics(session).run({{y}}, {{x, floats({2}, {1, -1})}}),
               "log: this is the first op to yield NaN, at element 1");
  const Profiler profiler;
  EXPECT_NEAR(numbers(profiler(session).run({{y}}, {{x, floats({2}, {1, 1})}})[0])[0], std::exp(1),
              1e-6);
  EXPECT_TRUE(contains(profiler.table(), "log+add+exp"));
}

TEST(CudaSession, ThreadsWithSessionsOfTheirOwnGetTheSameBits) {
  const Training training(small_model);
  std::vector<NamedTensors> weights(3);
  on_threads(3, [&](int thread) {
    const Session session(training.graph, {.device = card()});
    training.step(session, 0, 4);
    weights[thread] = session.weights();
  });
  EXPECT_TRUE(same_bits(weights[1], weights[0]));
  EXPECT_TRUE(same_bits(weights[2], weights[0]));
}

TEST(CudaSession, HasALimitOfItsOwnWhateverCameBefore) {
  const Graph graph;
  graph.scope().variable("w", {1000, 1000}, nn::zeros());
  const Device device = card();
  const Session roomy(graph, {.device = device});
  const auto whole = static_cast<double>(list_devices().devices[1].memory);
  EXPECT_EQ(roomy.memory_limit(), whole);
  EXPECT_ERROR(MemoryLimitError, Session(graph, {.memory_limit = 3'000'000, .device = device}),
               "needs 4.0 MB of memory, but the limit is 3.0 MB");
  EXPECT_ERROR(MemoryLimitError, Session(graph, {.device = device, .memory_share = 2e6 / whole}),
               "but the limit is 2.0 MB");
  EXPECT_EQ(Session(graph, {.device = device, .memory_share = 0.5}).memory_limit(), whole / 2);
  EXPECT_ERROR(ArgumentError, Session(graph, {.device = device, .memory_share = 50}),
               "memory_share");
}

TEST(CudaSession, AFullCardIsAnErrorThatLeavesItUsable) {
  const Device device = card();
  EXPECT_ERROR(MemoryLimitError, Tensor::uninitialized(DType::f32, {1 << 20, 1 << 20}, device),
               "cuda:0 has no room for 4.4 TB more");
  EXPECT_EQ(Tensor::scalar(2.0F).to(device).item(), 2);
}

TEST(CudaSession, UseAfterForkIsAClearErrorThatLeavesTheParentWhole) {
  const Graph graph;
  const Variable weight = graph.scope().variable("w", {2}, nn::ones());
  std::optional<Session> session(std::in_place, graph, SessionOptions{.device = card()});
  const pid_t child = fork();
  if (child == 0) {
    const bool is_clear =
        throws<DeviceError>([&] { session->get(weight); }, "does not survive fork") &&
        throws<DeviceError>([] { card(); }, "does not survive fork");
    session.reset();
    _exit(is_clear ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(numbers(session->get(weight)), (Numbers{1, 1}));
}

}  // namespace
}  // namespace covey::test
