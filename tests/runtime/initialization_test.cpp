#include "support/samples.h"

namespace covey::test {
namespace {

using Strings = std::vector<std::string>;

Initializer from(const Value& value) {
  return [=](const Scope&, const Shape&) { return value; };
}

TEST(Initialization, GoesSavedThenLocalThenTablesButDependenciesFirst) {
  const Graph graph;
  Strings order;
  const auto noted = [&](const std::string& name, const Value& x) {
    return CustomOp({name, [&order, name](const std::vector<Tensor>& inputs) {
                       order.push_back(name);
                       return inputs[0];
                     }})(x);
  };
  const Scope root = graph.scope();
  const Value one = graph.constant(floats({1}, {1}));
  const Value key = graph.constant(Tensor({1}, {7}));
  const LookupTable table(key, noted("table", one));
  root.variable("local", {1}, from(noted("local", one)), {.local = true});
  const Variable first = root.variable("first", {1}, from(noted("first", one + 1)));
  const Session session(graph);
  EXPECT_EQ(order, (Strings{"first", "local", "table"}));

  order.clear();
  const LookupTable late(key, noted("late table", first * 10));
  const Variable second = root.variable("second", {1}, from(noted("second", late.lookup(key) + 1)));
  EXPECT_EQ(session.get(second).item(), 21);
  EXPECT_EQ(order, (Strings{"late table", "second"}));
  EXPECT_TRUE(Session(Graph()).weights().empty());
}

TEST(Initialization, OfANewHeadLeavesWhatIsTrainedAndGivesTheValuesOfANewSession) {
  const Training training;
  const Session session(training.graph, {.seed = 1});
  training.step(session, 0, 2);
  const NamedTensors trained = session.weights();
  const Scope head = training.graph.scope("head");
  nn::dense(head, training.net.training().output("hidden"), {.units = 2, .bias = false});
  NamedTensors grown = session.weights();
  EXPECT_EQ(numbers(grown.extract("head/weight").mapped()),
            numbers(Session(training.graph, {.seed = 1}).get(head.variables()[0])));
  EXPECT_TRUE(same_bits(grown, trained));
}

TEST(Initialization, LocalVariablesAreNeverSavedOrTrainedAndCanBeReset) {
  const Graph graph;
  const Variable count = graph.scope().variable("count", {}, nn::constant(5), {.local = true});
  const Session session(graph);
  const RunRequest add{.updates = {{{{count, count + 1}}}}};
  session.run(add);
  EXPECT_EQ(session.get(count).item(), 6);
  session.reset({count});
  session.run(add);
  EXPECT_EQ(session.get(count).item(), 6);
  EXPECT_TRUE(session.weights().empty() && graph.scope().parameters().empty() && count.local());
}

class FromABatch : public testing::Test {
 protected:
  data::Queue queue{{{"x", DType::f32, {}}}, 2};
  Graph graph;
  NamedValues in = queue.inputs(graph.scope("batch"));
  Variable plain = graph.scope().variable("plain", {}, nn::ones());
  Variable centre = graph.scope().variable("centre", {}, from(mean(in["x"])));
  Variable twice = graph.scope().variable("twice", {}, from(2 * centre));
  Strings warnings;
  SessionOptions options{.on_warning = [&](const std::string& text) { warnings.push_back(text); }};
};

TEST_F(FromABatch, AVariableWaitsForTheFirstRunThatNeedsIt) {
  const Session session(graph, options);
  EXPECT_EQ(session.get(plain).item(), 1);
  EXPECT_ERROR(ArgumentError, session.get(twice),
               "twice has no value yet: its initializer needs the input \"batch/x\"");
  EXPECT_ERROR(ArgumentError, session.initialize(), "centre has no value yet");
  const Value unfed = graph.input("unfed", DType::f32, {});
  EXPECT_THROW(session.run({{twice + unfed}}, {{in["x"], floats({1}, {100})}}), ArgumentError);
  session.run({{in["x"] + plain}}, {{in["x"], floats({1}, {100})}});
  EXPECT_EQ(session.run({{twice}}, {{in["x"], floats({2}, {1, 5})}})[0].item(), 6);
  EXPECT_EQ(session.run({{twice}}, {{in["x"], floats({1}, {100})}})[0].item(), 6);
  EXPECT_ERROR(ArgumentError, session.reset({centre}), "resetting centre needs the input");
  session.reset({centre}, {{in["x"], floats({1}, {100})}});
  EXPECT_EQ(session.get(centre).item(), 100);
  EXPECT_TRUE(warnings.empty());
}

TEST_F(FromABatch, OneThatCanBlockIsWarnedOfFirstHoweverIndirectAndObeysTheTimeout) {
  options.connections = {{in, queue}};
  options.wait.timeout = 0.01;
  EXPECT_THROW(Session(graph, options), TimeoutError);
  ASSERT_EQ(warnings.size(), 2U);
  EXPECT_TRUE(contains(
      warnings[1],
      "the initializer of twice depends on the input \"batch/x\", which comes from a queue"));

  queue.push({{"x", floats({2}, {1, 5})}});
  const Session session(graph, options);
  EXPECT_EQ(numbers(session.run({{in["x"] - centre}})[0]), (Numbers{-2, 2}));
  EXPECT_EQ(warnings.size(), 4U);
}

TEST_F(FromABatch, OneThatIsRestoredNeedsNoBatchAndOthersBuildOnIt) {
  options.connections = {{in, queue}};
  options.start_from = Weights({{"centre", Tensor::scalar(4.0)}}, {.ignore = {"plain", "twice"}});
  EXPECT_EQ(Session(graph, options).get(twice).item(), 8);
  EXPECT_TRUE(warnings.empty());
}

TEST(LookupTable, OfTensorsServesManyGraphsAndOutlivesItsHandle) {
  std::vector<Value> found;
  {
    const LookupTable table(Tensor({3}, {30, -5, 7}), floats({3, 2}, {1, 2, 3, 4, 5, 6}),
                            {.fallback = -1});
    EXPECT_EQ(table.size(), 3);
    for (int i = 0; i < 2; ++i)
      found.push_back(table.lookup(Graph().constant(Tensor({4}, {7, 8, -5, 99}))));
  }
  for (const Value& rows : found)
    EXPECT_EQ(numbers(evaluate(rows)), (Numbers{5, 6, -1, -1, 3, 4, -1, -1}));
}

TEST(LookupTable, TwoBuiltByTheSameCodeNeverMeetAndEachSessionFillsItsOwn) {
  const Graph graph;
  const Value keys = graph.constant(Tensor({2}, {9, 3}));
  const auto build = [&] {
    return LookupTable(keys, random_uniform(graph.scope("table"), {2})).lookup(keys);
  };
  const RunRequest both{{build(), build()}};
  const Session session(graph);
  const std::vector<Tensor> found = session.run(both);
  EXPECT_NE(numbers(found[0]), numbers(found[1]));
  EXPECT_EQ(numbers(session.run(both)[0]), numbers(found[0]));
  EXPECT_NE(numbers(Session(graph, {.seed = 1}).run(both)[0]), numbers(found[0]));
  EXPECT_TRUE(session.weights().empty() && graph.scope().variables().empty());
}

TEST(LookupTable, RefusesKeysThatAreRepeatedOrUnknown) {
  const Graph graph;
  const Tensor values = floats({2}, {1, 2});
  EXPECT_ERROR(DataError, LookupTable(Tensor({2}, {4, 4}), values), "has the key 4 twice");
  EXPECT_ERROR(ShapeError, LookupTable(Tensor({1}, {4}), values), "not [1] and [2]");
  EXPECT_ERROR(
      DataError,
      evaluate(
          LookupTable(Tensor({2}, {4, 5}), values).lookup(graph.constant(Tensor({2}, {5, 6})))),
      "element 1 of the keys is 6, which is not in the lookup table");
  const LookupTable repeated(graph.constant(Tensor({2}, {4, 4})), graph.constant(values));
  EXPECT_ERROR(DataError, Session{graph}, "has the key 4 twice");
}

}  // namespace
}  // namespace covey::test
