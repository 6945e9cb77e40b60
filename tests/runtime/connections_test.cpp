#include <thread>

#include "support/process.h"
#include "support/samples.h"

namespace covey::test {
namespace {

data::Queue make_queue(std::int64_t capacity = 4) { return {{{"x", DType::f32, {}}}, capacity}; }
NamedTensors batch_of(double value) { return {{"x", floats({1}, {value})}}; }

class Connected : public testing::Test {
 protected:
  double next(const Value& value, const WaitOptions& wait = {.timeout = 0}) {
    return session.run({{value}}, {}, wait)[0].item();
  }

  Graph graph;
  data::Queue queue = make_queue();
  data::Queue other = make_queue(1);
  NamedValues in = queue.inputs(graph.scope("in"));
  NamedValues more = other.inputs(graph.scope("more"));
  Session session{graph, {.connections = {{in, queue}, {more, other}}}};
};

TEST_F(Connected, ARunTakesOneBatchOnlyIfItNeedsOneAndIsNotFedIt) {
  queue.push(batch_of(1));
  queue.push(batch_of(2));
  EXPECT_EQ(next(graph.constant(5)), 5);
  EXPECT_EQ(session.run({{in["x"]}}, {{in["x"], floats({1}, {9})}})[0].item(), 9);
  EXPECT_EQ(next(in["x"] + in["x"]), 2);
  EXPECT_EQ(next(in["x"]), 2);
  queue.close();
  EXPECT_ERROR(EndOfDataError, next(in["x"]), "input \"in/x\" comes from a queue, which has ended");
  other.push(batch_of(3));
  session.connect(in, other);
  EXPECT_EQ(next(in["x"]), 3);
  EXPECT_ERROR(ArgumentError, Session(graph).run({{in["x"]}}), "was not fed");
}

TEST_F(Connected, ARunThatGivesUpLosesNoBatchAndChangesNothing) {
  const Variable total = graph.scope().variable("total", {}, nn::zeros());
  const RunRequest request{.updates = {{{{total, total + sum(in["x"] + more["x"])}}}}};
  queue.push(batch_of(1));
  EXPECT_THROW(session.run(request, {}, {.timeout = 0.01}), TimeoutError);
  std::stop_source stop;
  EXPECT_THROW(session.run(request, {},
                           {.stop = stop.get_token(), .on_waiting = [&] { stop.request_stop(); }}),
               StoppedError);
  other.push(batch_of(10));
  session.run(request, {}, {.timeout = 0});
  EXPECT_EQ(session.get(total).item(), 11);

  other.push(batch_of(0));
  queue.push(batch_of(2));
  EXPECT_THROW(session.run({.updates = {{{{total, total * 0}}}}, .pushes = {{other, in}}}, {},
                           {.timeout = 0}),
               TimeoutError);
  EXPECT_EQ(session.get(total).item(), 11);
  EXPECT_EQ(next(in["x"]), 2);
  EXPECT_THROW(
      Session(graph, {.connections = {{in, queue}}, .wait = {.timeout = 0.01}}).run({{in["x"]}}),
      TimeoutError);
}

TEST_F(Connected, OneThreadFillsTheQueueThatAnotherWaitsOnThroughOneSession) {
  const Variable count = graph.scope().variable("count", {1}, nn::zeros());
  const RunRequest produce{.updates = {{{{count, count + 1}}}},
                           .pushes = {{other, {{"x", count}}}}};
  const std::jthread producer([&] {
    for (int i = 0; i < 100; ++i) session.run(produce);
  });
  for (int i = 0; i < 100; ++i) EXPECT_EQ(next(more.at("x"), {}), i);
}

TEST_F(Connected, InputsOfOneIteratorShareABatchThatAWrongCallOrAnotherSessionDoesNotLose) {
  const Value again = graph.input("again", DType::f32, {kAny});
  const Value unfed = graph.input("unfed", DType::f32, {});
  queue.push(batch_of(1));
  queue.push(batch_of(20));
  EXPECT_THROW(Session(graph, {.connections = {{in, queue}, {more, other}}})
                   .run({{in["x"] + more["x"]}}, {}, {.timeout = 0}),
               TimeoutError);
  EXPECT_THROW(next(in["x"] + unfed), ArgumentError);
  session.connect({{"x", again}}, queue);
  EXPECT_EQ(next(in["x"] + again), 2);
}

TEST_F(Connected, ARunCanFillTheQueueThatANewVariableWaitsFor) {
  const Variable first =
      graph.scope().variable("first", {}, [&](const Scope&, const Shape&) { return sum(in["x"]); });
  session.run({.pushes = {{queue, {{"x", graph.constant(floats({1}, {7}))}}}}}, {}, {.timeout = 0});
  EXPECT_EQ(session.get(first).item(), 7);
}

TEST_F(Connected, TheSessionsStopCountsBesideACallsOwn) {
  std::stop_source shutdown;
  const std::stop_source own;
  const Session stoppable(graph,
                          {.connections = {{in, queue}}, .wait = {.stop = shutdown.get_token()}});
  EXPECT_THROW(
      stoppable.run({{in["x"]}}, {},
                    {.stop = own.get_token(), .on_waiting = [&] { shutdown.request_stop(); }}),
      StoppedError);
}

TEST_F(Connected, WhatCannotFitIsRefusedAtOnce) {
  EXPECT_ERROR(ArgumentError, session.connect({{"y", in["x"]}}, queue),
               "a queue has no field \"y\", only x");
  EXPECT_ERROR(ArgumentError, session.connect({{"x", in["x"] * 2}}, queue),
               "only a graph's inputs");
  EXPECT_ERROR(ShapeError, session.connect({{"x", graph.input("z", DType::f32, {kAny, 2})}}, queue),
               "gives batches of x f32 []");
  EXPECT_ERROR(ShapeError, session.run({.pushes = {{queue, {{"x", graph.constant(1)}}}}}),
               "is to be pushed f32 []");
  const Value three = graph.constant(Tensor(DType::f32, {3}));
  EXPECT_ERROR(ArgumentError,
               session.run({.pushes = {{other, {{"x", three}}}, {other, {{"x", three}}}}}),
               "cannot push 2 batches");
  const data::Queue pairs({{"x"}, {"y"}}, 1);
  EXPECT_ERROR(ShapeError,
               session.run({.pushes = {{pairs, {{"x", three}, {"y", slice(three, 0, 1)}}}}}),
               "shapes [3] and [2]");
}

TEST(Connections, TrainToTheBitsOfFit) {
  const Graph graph;
  const data::Source source = banded(50);
  const data::Iterator batches =
      source.batch(32, {.epochs = 2, .shuffle = true, .seed = 4}).prefetch(2);
  const NamedValues in = batches.inputs(graph.scope());
  const Value logits =
      small_model(graph.scope().training(), cast(in.at("x"), DType::f32) * (1.0F / 255));
  const Update update =
      nn::minimize(graph.scope("adam"), nn::Adam{0.01}, nn::cross_entropy(logits, in.at("y")),
                   graph.scope().parameters());
  const Session session(graph, {.seed = 2, .connections = {{in, batches}}});
  for (int step = 0; step < 4; ++step) session.run({.updates = {update}});
  EXPECT_THROW(session.run({.updates = {update}}), EndOfDataError);

  NamedTensors weights = session.weights();
  std::erase_if(weights, [](const auto& entry) { return entry.first.starts_with("adam"); });
  const Job job =
      start(Pool(), {.model = small_model, .optimizer = nn::Adam{0.01}, .epochs = 2, .seed = 2},
            source, {.metric = "loss", .data_seed = 4});
  ASSERT_EQ(job.wait().best_epoch, 2);
  EXPECT_TRUE(same_bits(weights, job.wait().model().weights()));
}

}  // namespace
}  // namespace covey::test
