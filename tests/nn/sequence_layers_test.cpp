// Values are checked against PyTorch in tests/peers/test_sequences.py.

#include <algorithm>
#include <cmath>

#include "graph/graph_state.h"
#include "support/expect.h"

namespace covey::test {
namespace {

using SequenceLayer = std::function<Value(const Scope&, const Value& x, const Value& lengths)>;

struct Steps {
  Graph graph;
  Value x = graph.input("x", DType::f32, {kAny, kAny, 4});
  Value lengths = graph.input("lengths", DType::i32, {kAny});
  Scope scope = graph.scope("layer");
};

/// The same real steps for any `time`, and NaN past them.
Tensor padded_steps(const std::vector<int>& lengths, std::int64_t time) {
  Numbers values(lengths.size() * time * 4, std::nan(""));
  for (std::size_t row = 0; row < lengths.size(); ++row)
    std::ranges::copy(numbers(random_floats({lengths[row], 4}, row)),
                      values.begin() + row * time * 4);
  return floats({std::ssize(lengths), time, 4}, values);
}

std::map<std::string, SequenceLayer> all_sequence_layers() {
  using S = const Scope&;
  using V = const Value&;
  return {
      {"rnn",
       [](S s, V x, V n) {
         return nn::rnn(s, x, {.units = 3, .activation = Activation::relu, .lengths = n}).output;
       }},
      {"lstm",
       [](S s, V x, V n) {
         return nn::lstm(s, x, {5, 2, true, true, 0, Activation::tanh, n}).output;
       }},
      {"gru",
       [](S s, V x, V n) {
         return nn::gru(s, x, {.units = 5, .bidirectional = true, .lengths = n}).output;
       }},
      {"same",
       [](S s, V x, V n) {
         return nn::conv1d(s, x, {.filters = 3, .kernel = 4, .stride = 2, .lengths = n});
       }},
      {"valid",
       [](S s, V x, V n) {
         return nn::conv1d(s, x, {.filters = 3, .padding = nn::Padding1d::valid, .lengths = n});
       }},
      {"mean", nn::masked_average_pool},
      {"max", nn::masked_max_pool},
      {"positions", nn::positional_encoding},
      {"attention", [](S s, V x, V n) { return nn::attention(s, x, {.heads = 2, .lengths = n}); }},
      {"transformer",
       [](S s, V x, V n) { return nn::transformer(s, x, {.causal = true, .lengths = n}); }}};
}

TEST(SequenceLayers, GiveTheSameValuesAndGradientsUnderAnyPadding) {
  const std::vector<int> lengths = {5, 0, 1, 3};
  for (const auto& [name, layer] : all_sequence_layers()) {
    SCOPED_TRACE(name);
    const Steps steps;
    const Value y = layer(steps.scope, steps.x, steps.lengths);
    const Value by_row = y.shape().rank() == 3 ? sum(square(y) + y, {1}) : y;
    std::vector<Value> outputs = gradients(sum(square(by_row)), steps.graph.scope().parameters());
    outputs.push_back(sum(abs(gradients(sum(square(by_row)), std::vector{steps.x})[0]), {1}));
    outputs.push_back(by_row);
    const Session session(steps.graph);
    const auto run = [&](std::int64_t time) {
      return session.run({outputs}, {{steps.x, padded_steps(lengths, time)},
                                     {steps.lengths, Tensor({4}, lengths)}});
    };
    const std::vector<Tensor> tight = run(5);
    const std::vector<Tensor> loose = run(12);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_TRUE(std::ranges::all_of(numbers(tight[i]),
                                      [](double value) { return std::isfinite(value); }));
      EXPECT_TRUE(close(numbers(loose[i]), numbers(tight[i]), 2e-4)) << i;
    }
    for (const Tensor& each : std::span(tight).last(2))
      EXPECT_EQ(numbers(each.rows(1, 1)), Numbers(each.shape()[1], 0));
  }
}

TEST(SequenceLayers, NameALengthBeyondTheTimeAxis) {
  for (const auto& [name, layer] : all_sequence_layers()) {
    const Steps steps;
    const Value y = layer(steps.scope, steps.x, steps.lengths);
    const std::vector<FedInput> fed = {{steps.x, padded_steps({3, 3}, 3)},
                                       {steps.lengths, Tensor({2}, {3, 9})}};
    EXPECT_ERROR(DataError, Session(steps.graph).run({{y}}, fed), "row 1 has the length 9") << name;
  }
}

TEST(RecurrentLayers, CarryTheirStateAcrossBatchesInOneNodeForEachLayer) {
  const Steps steps;
  nn::RecurrentOptions options{.units = 7, .layers = 2, .all_steps = true};
  const nn::RecurrentResult whole = nn::lstm(steps.scope, steps.x, options);
  options.initial_state = nn::lstm(steps.scope.reusing(), slice(steps.x, 1, 0, 4), options).state;
  const nn::RecurrentResult rest = nn::lstm(steps.scope.reusing(), slice(steps.x, 1, 4), options);
  const auto found = Session(steps.graph)
                         .run({{slice(whole.output, 1, 4), rest.output, whole.state, rest.state}},
                              {{steps.x, random_floats({3, 9, 4}, 1)}});
  EXPECT_EQ(found[2].shape(), (Shape{3, 4, 7}));
  EXPECT_EQ(numbers(found[0]), numbers(found[1]));
  EXPECT_EQ(numbers(found[2]), numbers(found[3]));
  EXPECT_EQ(
      std::ranges::count(ancestors(std::array{edge_of(whole.output)}), Op::recurrent, &Node::op),
      2);
}

TEST(RecurrentLayers, KeepTheInitialStateOfRowsWithoutSteps) {
  const Steps steps;
  const Tensor first = random_floats({2, 2, 3}, 1);
  const Value state =
      nn::lstm(steps.scope, steps.x,
               {.units = 3, .lengths = steps.lengths, .initial_state = steps.graph.constant(first)})
          .state;
  std::vector<Value> outputs = gradients(sum(state), steps.scope.parameters());
  outputs.push_back(state);
  for (const std::int64_t time : {0, 4}) {
    const auto found = Session(steps.graph)
                           .run({outputs}, {{steps.x, padded_steps({0, 0}, time)},
                                            {steps.lengths, Tensor({2}, {0, 0})}});
    EXPECT_EQ(numbers(found.back()), numbers(first));
    for (const Tensor& gradient : std::span(found).first(3))
      EXPECT_EQ(numbers(gradient), Numbers(gradient.size(), 0));
  }
}

TEST(RecurrentLayers, GiveTheSameBitsOnAnyNumberOfThreads) {
  const Steps steps;
  const Value y = nn::gru(steps.scope.training(), steps.x,
                          {70, 2, true, false, 0.1, Activation::tanh, steps.lengths})
                      .output;
  const std::vector<Value> outputs = gradients(sum(square(y)), steps.scope.parameters());
  std::vector<int> lengths(110);
  for (int row = 0; row < 110; ++row) lengths[row] = row * 7 % 10;
  const auto run = [&](int threads) {
    NamedTensors found;
    for (const Tensor& each : Session(steps.graph, {.threads = threads})
                                  .run({outputs}, {{steps.x, padded_steps(lengths, 9)},
                                                   {steps.lengths, Tensor({110}, lengths)}}))
      found.emplace(std::to_string(found.size()), each);
    return found;
  };
  EXPECT_TRUE(same_bits(run(1), run(2)));
  EXPECT_TRUE(same_bits(run(1), run(5)));
}

TEST(SequenceLength, IsThePositionAfterTheLastRealStep) {
  const Graph graph;
  const auto lengths_of = [&](const Tensor& x, double padding = 0) {
    return numbers(evaluate(sequence_length(graph.constant(x), padding)));
  };
  EXPECT_EQ(lengths_of(Tensor({3, 5}, {1, 2, 0, 0, 0, 1, 2, 3, 0, 0, 1, 2, 6, 1, 0})),
            (Numbers{2, 3, 4}));
  EXPECT_EQ(lengths_of(Tensor({2, 4}, {1, 0, 2, 0, 0, 0, 0, 0})), (Numbers{3, 0}));
  EXPECT_EQ(lengths_of(Tensor({1, 3}, {0, 7, 7}), 7), (Numbers{1}));
  EXPECT_EQ(lengths_of(floats({1, 3, 2}, {1, 1, 0, -2, 0, 0})), (Numbers{2}));
  EXPECT_EQ(lengths_of(Tensor(DType::i32, {2, 0})), (Numbers{0, 0}));
}

TEST(Embedding, NamesAnIdOutsideItAndCanBeTiedToTheOutput) {
  const Graph graph;
  const Value ids = graph.input("ids", DType::i32, {kAny, kAny});
  const Scope scope = graph.scope();
  const Value rows =
      nn::embedding(scope / "embed", ids, {3, 2, nn::constant(floats({3, 2}, {1, 0, 0, 1, 2, 3}))});
  const Value scores = nn::tied_dense(scope / "out", rows, scope / "embed");
  const Session session(graph);
  EXPECT_EQ(numbers(session.run({{scores}}, {{ids, Tensor({1, 1}, {2})}})[0]), (Numbers{2, 3, 13}));
  EXPECT_EQ(scope.parameters().size(), 2);
  EXPECT_ERROR(DataError, session.run({{scores}}, {{ids, Tensor({2, 2}, {0, 1, 3, 2})}}),
               "embed: gather: element [1, 0] of the indices is 3");
  EXPECT_ERROR(ArgumentError, nn::tied_dense(scope / "other", rows, scope / "none"),
               "no embedding at");
}

TEST(SequenceLoss, CountsOnlyRealStepsAndGivesTheirPerplexity) {
  const Graph graph;
  const double nan = std::nan("");
  const Value logits = graph.constant(floats({2, 2, 2}, {0, 0, std::log(7), 0, 0, 0, nan, nan}));
  const Value labels = graph.constant(Tensor({2, 2}, {0, 1, 1, -100}));
  const Value lengths = graph.constant(Tensor({2}, {2, 1}));
  EXPECT_NEAR(evaluate(nn::sequence_cross_entropy(logits, labels, lengths)).item(),
              std::log(2 * 8 * 2) / 3, 1e-6);
  EXPECT_EQ(evaluate(nn::sequence_cross_entropy(logits, labels, lengths * 0)).item(), 0);
  const nn::Metric metric = nn::perplexity(logits, labels, lengths);
  nn::Meter meter(metric);
  meter.add(Session(graph).run({metric.values}));
  EXPECT_NEAR(meter.value(), std::cbrt(32), 1e-5);
}

}  // namespace
}  // namespace covey::test
