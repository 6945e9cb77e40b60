#include "support/samples.h"

namespace covey::test {
namespace {

NamedTensors weights_of(const Session& session, const std::vector<Variable>& variables) {
  NamedTensors weights;
  for (const Variable& variable : variables) weights[variable.name()] = session.get(variable);
  return weights;
}

TEST(Sharing, AnInferenceTwinFollowsTrainingAtAnotherBatchSize) {
  const Training training;
  const std::size_t variables = training.graph.scope().variables().size();
  const Value one = training.graph.input("one", DType::f32, {1, 6, 6, 1});
  const Value single = convolutional_model(training.net.reusing(), one);
  const Value many = convolutional_model(training.net.reusing(), training.x);
  EXPECT_EQ(training.graph.scope().variables().size(), variables);

  const Session session(training.graph);
  const Tensor images = training.batch(0, 5)[0].tensor;
  const auto predict = [&] {
    return numbers(session.run({{single}}, {{one, images.rows(3, 1)}})[0]);
  };
  const Numbers before = predict();
  training.step(session, 0, 3);
  EXPECT_NE(predict(), before);
  EXPECT_TRUE(
      close(predict(), numbers(session.run({{many}}, {{training.x, images}})[0].rows(3, 1)), 1e-5));
}

Value noisy_model(const Scope& scope, const Value& x) {
  return convolutional_model(scope, nn::gaussian_noise(scope / "noise", x));
}

TEST(TrainingFlag, GivesTheBitsOfAGraphBuiltForThatSideAndDrawsNothingWhenOff) {
  const Training twins(noisy_model);
  const Value inferred = noisy_model(twins.net.reusing(), twins.x);
  Value flag;
  const Training flagged([&](const Scope& scope, const Value& x) {
    flag = scope.graph().input("training", DType::boolean, {});
    return noisy_model(scope.training(flag), x);
  });
  const Session expected(twins.graph, {.seed = 3});
  const Session session(flagged.graph, {.seed = 3});
  const auto batch = [&](int number, bool on) {
    std::vector<FedInput> inputs = flagged.batch(number);
    inputs.push_back({flag, Tensor::scalar(on)});
    return inputs;
  };
  for (int step = 0; step < 4; ++step) {
    twins.step(expected, step, step + 1);
    session.run({.updates = {flagged.update}}, batch(step, true));
    EXPECT_EQ(numbers(session.run({{flagged.net.output("out")}}, batch(9, false))[0]),
              numbers(expected.run({{inferred}}, twins.batch(9))[0]));
  }
  EXPECT_TRUE(same_bits(session.weights(), expected.weights()));

  const std::vector<Variable> statistics = flagged.net.variables("*/moving_*");
  const NamedTensors before = weights_of(session, statistics);
  session.run({.updates = {flagged.update}}, batch(5, false));
  EXPECT_TRUE(same_bits(weights_of(session, statistics), before));
  EXPECT_FALSE(same_bits(session.weights(), expected.weights()));
  EXPECT_ERROR(ArgumentError, session.run({{flagged.loss}}, flagged.batch(0)),
               "\"training\" is needed");
  EXPECT_ERROR(ShapeError, flagged.net.training(flagged.y), "must be a boolean scalar");
}

TEST(TrainingFlag, MayBeComputedAndMayBeMany) {
  const Graph graph;
  const Value x = graph.scope().variable("x", {}, nn::constant(3));
  std::vector<FedInput> flags;
  Value y = graph.scope().training(x > 0).if_training(x * x, x);
  for (int i = 0; i < 6; ++i) {
    flags.push_back(
        {graph.input(std::to_string(i), DType::boolean, {}), Tensor::scalar(i % 2 == 0)});
    y = graph.scope().training(flags.back().input).if_training(y * 2, y * 10);
  }
  const std::vector<Tensor> found = Session(graph).run({{y, gradients(y, {x})[0]}}, flags);
  EXPECT_EQ(found[0].item(), 9 * 8000);
  EXPECT_EQ(found[1].item(), 6 * 8000);
}

TEST(Sharing, GradientsOfLayersOnOneWeightAndBiasAddUp) {
  const Graph graph;
  const Scope first = graph.scope("first");
  const auto row = [&](double a, double b) { return graph.constant(floats({1, 2}, {a, b})); };
  Value total = nn::dense(first.reusing(false), row(1, 2), {.units = 1});
  total = total + nn::dense(first.reusing(true), row(10, 20), {.units = 1});
  const std::vector<Variable> shared = first.variables();
  total = total +
          nn::dense(graph.scope("third"), row(100, 200), {.bias = shared[1], .weight = shared[0]});
  EXPECT_EQ(graph.scope().variables().size(), 2U);
  const std::vector<Value> slopes = gradients(sum(total), shared);
  EXPECT_EQ(numbers(evaluate(slopes[0])), (Numbers{111, 222}));
  EXPECT_EQ(evaluate(slopes[1]).item(), 3);

  EXPECT_ERROR(ShapeError,
               nn::dense(graph.scope("a"), row(1, 2), {.units = 3, .weight = shared[0]}),
               "a: the given weight has shape [2, 1], but needs [2, 3]");
  EXPECT_ERROR(ShapeError, nn::dense(graph.scope("b"), row(1, 2), {.units = 3, .bias = shared[1]}),
               "b: the given bias has shape [1], but needs [3]");
}

TEST(Sharing, AConvolutionTakesAnotherOnesWeight) {
  const Graph graph;
  const Value images = graph.constant(random_floats({2, 5, 5, 3}, 1));
  const Value first = nn::conv2d(graph.scope("a"), images, {.filters = 4, .bias = false});
  const Value second = nn::conv2d(graph.scope("b"), images,
                                  {.bias = false, .weight = graph.scope("a").variables()[0]});
  EXPECT_EQ(numbers(evaluate(second)), numbers(evaluate(first)));
}

TEST(Sharing, SiameseTowersHaveOneSetOfWeightsAndTheirOwnMasks) {
  const Graph graph;
  const Scope tower = graph.scope("tower").training();
  const Value x = graph.constant(random_floats({50, 4}, 1));
  small_model(tower, x);
  small_model(tower.reusing(), x);
  const Session session(graph);
  const std::vector<Tensor> hidden = session.run({tower.outputs("hidden")});
  const std::vector<Tensor> dropped = session.run({tower.outputs("drop")});
  EXPECT_EQ(numbers(hidden.at(0)), numbers(hidden.at(1)));
  EXPECT_NE(numbers(dropped.at(0)), numbers(dropped.at(1)));
  EXPECT_ERROR(ArgumentError, tower.output("drop"), "tower/drop was built 2 times");
}

TEST(Sharing, ReusingByABoolWorksInATrial) {
  const auto towers = [](const Scope& scope, const Value& x) {
    Value total = nn::dense(scope.unique("dense"), flatten(x), {.units = 3});
    for (int i = 0; i < 2; ++i)
      total = total +
              nn::dense((scope / "tower").reusing(i > 0).unique("dense"), flatten(x), {.units = 3});
    return total;
  };
  EXPECT_EQ(fit({{.model = towers}}, banded(10))[0].model().weights().size(), 4U);
  int calls = 0;
  const auto fickle = [&](const Scope& scope, const Value& x) {
    return small_model(scope / std::to_string(calls++), x);
  };
  EXPECT_ERROR(ArgumentError, fit({{.model = fickle}}, banded(10)),
               "1/hidden/weight is declared for inference but not for training");
}

TEST(TimeDistributed, AppliesOneSetOfVariablesToEachStepOfAnyLength) {
  const Graph graph;
  const Value x = graph.input("x", DType::f32, {kAny, kAny, 6, 6, 1});
  const Value y = nn::time_distributed(graph.scope("net"), x, convolutional_model);
  EXPECT_EQ(y.shape(), (Shape{kAny, kAny, 3}));
  const Value last = convolutional_model(graph.scope("net").reusing(), squeeze(slice(x, 1, -1), 1));
  const Session session(graph);
  for (const std::int64_t steps : {1, 4}) {
    const auto found = session.run({{squeeze(slice(y, 1, -1), 1), last}},
                                   {{x, random_floats({3, steps, 6, 6, 1}, 2)}});
    EXPECT_TRUE(close(numbers(found[0]), numbers(found[1]), 1e-5));
  }
  const auto pooled = [](const Scope&, const Value& rows) { return sum(rows, {0}); };
  EXPECT_ERROR(
      ShapeError,
      nn::time_distributed(graph.scope("t"), graph.constant(Tensor(DType::f32, {2, 3, 4})), pooled),
      "t: split_rows: shape [4] does not have a row for each entry of [2, 3]");
}

TEST(Freezing, LeavesWeightsAndStatisticsAloneUnderWeightDecayAndUsesThoseStatistics) {
  const Training training([](const Scope& scope, const Value& x) {
    return convolutional_model(scope.frozen({"conv", "n*"}), x);
  });
  convolutional_model(training.net.reusing(), training.x);
  const Session session(training.graph);
  const NamedTensors before = session.weights();
  training.step(session, 0, 3);
  for (const Variable& variable : training.net.variables()) {
    const bool is_frozen =
        variable.name().starts_with("net/conv/") || variable.name().starts_with("net/norm");
    EXPECT_EQ(numbers(session.get(variable)) == numbers(before.at(variable.name())), is_frozen)
        << variable.name();
  }
  const auto both = session.run(
      {{training.net.training().output("norm"), training.net.output("norm")}}, training.batch(0));
  EXPECT_EQ(numbers(both[0]), numbers(both[1]));

  convolutional_model(training.net.reusing().training(), training.x);
  EXPECT_TRUE(nn::update_statistics(sum(training.net.training().outputs("out").back()))
                  .assignments.empty());
  const Variable frozen = training.net.variables("conv/weight")[0];
  EXPECT_ERROR(ArgumentError, nn::apply(training.graph.scope("sgd"), nn::Sgd{}, {frozen}, {frozen}),
               "net/conv/weight is frozen");
}

TEST(Freezing, OfOneBuildLeavesAnotherTrainable) {
  const Training training;
  const Scope fixed = training.net.reusing().training().frozen({"conv*", "norm"});
  const Value loss = nn::cross_entropy(convolutional_model(fixed, training.x), training.y);
  const Update head =
      nn::minimize(training.graph.scope("head"), nn::AdamW{}, loss, training.net.parameters());
  EXPECT_ERROR(
      ArgumentError,
      nn::minimize(training.graph.scope("late"), nn::Sgd{}, training.loss, fixed.parameters()),
      "net/norm is to be frozen, but the loss comes from a build");
  const Session session(training.graph);
  const NamedTensors before = weights_of(session, training.net.variables("[cn]o*"));
  session.run({.updates = {head}}, training.batch(0));
  EXPECT_TRUE(same_bits(weights_of(session, training.net.variables("[cn]o*")), before));
  training.step(session, 0, 1);
  EXPECT_NE(numbers(session.get(training.net.variables("conv/weight")[0])),
            numbers(before.at("net/conv/weight")));
}

TEST(Freezing, APatternThatPicksNothingIsAnError) {
  const auto misspelt = [](const Scope& scope, const Value& x) {
    return small_model(scope.frozen({"hiden"}), x);
  };
  EXPECT_ERROR(ArgumentError, Training{misspelt},
               "freeze: no variable in net matches \"hiden\"; the nearest are hidden/bias");
}

}  // namespace
}  // namespace covey::test
