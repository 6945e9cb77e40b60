#include <thread>

#include "support/expect.h"

namespace covey::test {
namespace {

TEST(Session, RunsReadTheValuesThatTheyStartedWith) {
  const Graph graph;
  const Variable a = graph.scope().variable("a", {}, nn::constant(1));
  const Variable b = graph.scope().variable("b", {}, nn::constant(2));
  const Variable c = graph.scope().variable("c", {}, nn::constant(3));
  const Update rotate{{{a, b}, {b, c * 10}, {c, a + b}}};
  Session session(graph);
  EXPECT_EQ(session.run({.outputs = {a + b + c}, .updates = {rotate}})[0].item(), 6);
  EXPECT_EQ((Numbers{session.get(a).item(), session.get(b).item(), session.get(c).item()}),
            (Numbers{2, 30, 3}));
}

TEST(Session, ARunThatThrowsChangesNothing) {
  const Graph graph;
  const Variable count = graph.scope().variable("count", {}, nn::zeros());
  const Update step{{{count, count + 1}}};
  const Value index = graph.input("index", DType::i32, {});
  const Value picked = gather(graph.constant(floats({2}, {5, 6})), index);
  Session session(graph);
  EXPECT_ERROR(DataError, session.run({{picked}, {step}}, {{index, Tensor::scalar(2)}}),
               "gather: element 0 of the indices is 2, but must be at least 0 and below 2");
  EXPECT_EQ(session.get(count).item(), 0);
}

TEST(Session, OwnsItsVariablesAndGivesOutCopies) {
  const Graph graph;
  const Variable v = graph.scope().variable("v", {2}, nn::ones());
  Session first(graph);
  Session second(graph);
  const Tensor before = first.run({.outputs = {v}})[0];
  first.set(v, Tensor({2}, {3.0, 4.0}));
  EXPECT_EQ(numbers(first.get(v)), (Numbers{3, 4}));
  EXPECT_EQ(numbers(second.get(v)), (Numbers{1, 1}));
  EXPECT_EQ(numbers(before), (Numbers{1, 1}));
  EXPECT_ERROR(ShapeError, first.set(v, Tensor::scalar(1.0)), "v has shape [2], but was given []");
}

TEST(Session, InitialisesNewVariablesFromOldOnes) {
  const Graph graph;
  const Variable old = graph.scope().variable("old", {}, nn::ones());
  Session session(graph);
  session.set(old, Tensor::scalar(5.0));
  const Variable twice =
      graph.scope().variable("twice", {}, [&](const Scope&, const Shape&) { return old * 2; });
  const Variable more =
      graph.scope().variable("more", {}, [&](const Scope&, const Shape&) { return twice + 1; });
  EXPECT_EQ(session.get(more).item(), 11);
  EXPECT_EQ(session.get(old).item(), 5);
}

TEST(Session, NeedsOnlyTheInputsThatARunDependsOn) {
  const Graph graph;
  const Value x = graph.input("x", DType::f32, {kAny, 2});
  const Value y = graph.input("y", DType::f32, {kAny, 2});
  Session session(graph);
  for (std::int64_t rows = 0; rows < 100; ++rows) {
    EXPECT_EQ(session.run({{sum(x + 1)}}, {{x, Tensor(DType::i64, {rows, 2})}})[0].item(),
              2 * rows);
  }
  const Tensor two(DType::f32, {2, 2});
  EXPECT_ERROR(ArgumentError, session.run({{x + y}}, {{x, two}}),
               "input \"y\" is needed for this run, but was not fed");
  EXPECT_ERROR(ShapeError, session.run({{x}}, {{x, Tensor(DType::f32, {2, 3})}}),
               "has shape [?, 2], but was fed [2, 3]");
  EXPECT_ERROR(ShapeError, session.run({{x + y}}, {{x, two}, {y, Tensor(DType::f32, {3, 2})}}),
               "do not broadcast");
  EXPECT_ERROR(ArgumentError, session.run({{x}}, {{x, two}, {x, two}}), "fed twice");
  EXPECT_ERROR(ArgumentError, session.run({{x}}, {{x + 1, two}}),
               "only a graph's inputs can be fed");
}

TEST(Session, RefusesTwoNewValuesForOneVariable) {
  const Variable v = Graph().scope().variable("v", {}, nn::ones());
  const Update step{{{v, v + 1}}};
  EXPECT_ERROR(ArgumentError, Session(v.graph()).run({.updates = {step, step}}),
               "v is given two new values");
}

TEST(Session, RefusesWhatIsOverItsMemoryLimit) {
  const Graph graph;
  const Variable weight = graph.scope("big").variable("weight", {1000, 1000}, nn::zeros());
  EXPECT_ERROR(
      MemoryLimitError, Session(graph, {.memory_limit = 1'000'000}),
      "big/weight with shape [1000, 1000], needs 4.0 MB of memory, but the limit is 1.0 MB");
  Session session(graph, {.memory_limit = 5'000'000});
  EXPECT_EQ(session.run({{sum(weight)}})[0].item(), 0);
  EXPECT_ERROR(MemoryLimitError, session.run({{sum(softmax(weight))}}),
               "the run, whose largest value has shape [1000, 1000]");
}

TEST(Session, CallsFromSeveralThreadsTakeTurns) {
  const Variable count = Graph().scope().variable("count", {}, nn::zeros());
  const RunRequest step{.updates = {Update{{{count, count + 1}}}}};
  Session session(count.graph());
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 500; ++i) session.run(step);
      });
    }
  }
  EXPECT_EQ(session.get(count).item(), 2000);
}

}  // namespace
}  // namespace covey::test
