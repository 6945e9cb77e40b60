#include <sched.h>

#include <future>

#include "support/process.h"
#include "support/samples.h"

namespace covey::test {
namespace {

constexpr int kThreads = 8;
constexpr int kSteps = 20;

/// Large enough that its tiles are shared among threads.
Value wide_model(const Scope& scope, const Value& x) {
  const Value wide = nn::dense(scope.unique("dense"), flatten(x), {.units = 300});
  return small_model(scope, nn::dropout(scope.unique("dropout"),
                                        nn::dense(scope.unique("dense"), wide, {.units = 900})));
}

NamedTensors build_and_train(const ModelFunction& model, const SessionOptions& options) {
  const Training training(model);
  const Session session(training.graph, options);
  training.step(session, 0, kSteps);
  return session.weights();
}

TEST(Isolation, EightThreadsWithTheSameNamesEachGetTheBitsThatTheyGetAlone) {
  for (const ModelFunction model : {wide_model, convolutional_model}) {
    const Pool shared({.workers = 3});
    std::vector<NamedTensors> together(kThreads);
    on_threads(kThreads, [&](int seed) {
      together[seed] =
          build_and_train(model, seed % 2 == 0 ? SessionOptions{.seed = seed, .pool = shared}
                                               : SessionOptions{.seed = seed, .threads = 2});
    });
    for (int seed = 0; seed < kThreads; ++seed)
      EXPECT_TRUE(same_bits(together[seed], build_and_train(model, {.seed = seed, .threads = 1})));
    EXPECT_FALSE(same_bits(together[0], together[1]));
  }
}

TEST(Isolation, ASessionMovedToAnotherThreadMidwayIsUnaffected) {
  const Training training;
  const auto first_half = [&] {
    Session session(training.graph, {.seed = 3});
    training.step(session, 0, kSteps / 2);
    return session;
  };
  const auto second_half = [&](const Session& session) {
    training.step(session, kSteps / 2, kSteps);
    return session.weights();
  };
  Session session = std::async(std::launch::async, first_half).get();
  EXPECT_TRUE(same_bits(std::async(std::launch::async, second_half, std::move(session)).get(),
                        build_and_train(convolutional_model, {.seed = 3})));
}

TEST(Isolation, AGraphGrowsOnOneThreadWhileAnotherRunsIt) {
  const Training training;
  const Session session(training.graph);
  on_threads(2, [&](int thread) {
    if (thread == 0) return training.step(session, 0, kSteps);
    for (int i = 0; i < 50; ++i) small_model(training.graph.scope().unique("more"), training.x);
  });
  NamedTensors weights = session.weights();
  EXPECT_EQ(
      std::erase_if(weights, [](const auto& entry) { return entry.first.starts_with("more"); }),
      200U);
  EXPECT_TRUE(same_bits(weights, build_and_train(convolutional_model, {})));
}

TEST(Isolation, ACallThatWaitsForItsTurnObeysItsTimeout) {
  const Graph graph;
  std::promise<void> entered;
  std::promise<void> released;
  const Value one = graph.constant(1);
  const Value slow = CustomOp({"slow", [&](const std::vector<Tensor>& inputs) {
                                 entered.set_value();
                                 released.get_future().wait();
                                 return inputs[0];
                               }})(one);
  const Session session(graph);
  const auto running = std::async(std::launch::async, [&] { session.run({{slow}}); });
  entered.get_future().wait();
  EXPECT_ERROR(TimeoutError, session.run({{one}}, {}, {.timeout = 0.01}),
               "waiting for the session");
  released.set_value();
  EXPECT_EQ(session.run({{one}})[0].item(), 1);
}

TEST(Isolation, DefaultThreadsFollowTheCreatingThreadsAffinity) {
  const int usual = Session(Graph()).pool().workers();
  on_threads(1, [](int) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(Session(Graph()).pool().workers(), 1);
  });
  EXPECT_EQ(Session(Graph()).pool().workers(), usual);
}

void build_train_and_destroy(int round, const Folder& folder) {
  const Training training;
  const data::Source source = banded(16);
  const Session session(training.graph, {.seed = round, .threads = 2});
  session.connect({{"x", training.x}, {"y", training.y}},
                  source.batch(32, {.epochs = 0}).prefetch(2));
  session.run({.updates = {training.update}});
  const Model model = start(session.pool(), {.model = small_model}, source).wait().model();
  model.predict(source);
  if (round % 10 == 0) model.save(folder.path());
  if (round % 10 == 1) fit({{.model = small_model, .start_from = Weights(folder.path())}}, source);
}

TEST(Leaks, AThousandRoundsLeaveMemoryThreadsAndFilesFlat) {
  const Folder folder;
  const std::int64_t threads = thread_count();
  for (int round = 0; round < 100; ++round) build_train_and_destroy(round, folder);
  const std::int64_t memory = resident_bytes();
  const std::int64_t files = open_file_count();
  for (int round = 100; round < 1000; ++round) build_train_and_destroy(round, folder);
  EXPECT_LE(resident_bytes(), memory + memory / 20);
  EXPECT_EQ(open_file_count(), files);
  EXPECT_TRUE(eventually([&] { return thread_count() <= threads; }));
}

}  // namespace
}  // namespace covey::test
