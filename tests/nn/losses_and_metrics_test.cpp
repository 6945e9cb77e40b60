#include <cmath>
#include <limits>

#include "support/expect.h"

namespace covey::test {
namespace {

using std::log;

class Losses : public testing::Test {
 protected:
  Value of(const Shape& shape, const Numbers& values) const {
    return graph.constant(floats(shape, values));
  }

  Graph graph;
  /// The probabilities are 0.1, 0.2, 0.7 and 0.5, 0.25, 0.25.
  Value logits = of({2, 3}, {log(1), log(2), log(7), log(2), 0, 0});
  Value labels = graph.constant(Tensor({2}, {2, 1}));
};

testing::AssertionResult is(const Value& loss, double expected) {
  return close(numbers(evaluate(loss)), {expected});
}

TEST_F(Losses, CrossEntropyTakesLabelsOrProbabilities) {
  EXPECT_TRUE(is(nn::cross_entropy(logits, labels), -(log(0.7) + log(0.25)) / 2));
  EXPECT_TRUE(is(nn::cross_entropy(logits, of({2, 3}, {0.5, 0.5, 0, 1, 0, 0})),
                 -(log(0.1 * 0.2) / 2 + log(0.5)) / 2));
  EXPECT_TRUE(close(numbers(evaluate(gradients(nn::cross_entropy(logits, labels), {logits})[0])),
                    {0.05, 0.1, -0.15, 0.25, -0.375, 0.125}));
}

TEST_F(Losses, CrossEntropySmoothsAndWeighsClasses) {
  EXPECT_TRUE(is(nn::cross_entropy(logits, labels, {.label_smoothing = 0.3}),
                 -(0.1 * log(0.1 * 0.2 * 0.5 * 0.25) + 0.8 * log(0.7 * 0.25)) / 2));
  EXPECT_TRUE(is(nn::cross_entropy(logits, labels, {.class_weights = {9, 1, 3}}),
                 -(3 * log(0.7) + log(0.25)) / 4));
  EXPECT_TRUE(is(nn::cross_entropy(logits, labels, {.class_weights = {1, 0, 0}}), 0));
}

TEST_F(Losses, StayExactForHugeLogitsAndShowNan) {
  const double infinity = std::numeric_limits<double>::infinity();
  EXPECT_TRUE(is(nn::cross_entropy(of({2, 3}, {-infinity, 0, 1e4, 1e4, 0, 0}), labels), 5e3));
  EXPECT_TRUE(
      is(nn::cross_entropy(of({2, 3}, {std::nan(""), 0, 0, 0, 0, 0}), labels), std::nan("")));
  EXPECT_TRUE(is(nn::binary_cross_entropy(of({2}, {1e4, -1e4}), of({2}, {0, 0})), 5e3));
}

TEST_F(Losses, BinarySquaredAndAbsoluteFollowTheirFormulas) {
  const Value odds = of({2}, {log(3), log(0.25)});
  EXPECT_TRUE(is(nn::binary_cross_entropy(odds, of({2}, {1, 0})), -(log(0.75) + log(0.8)) / 2));
  EXPECT_TRUE(is(nn::binary_cross_entropy(odds, of({2}, {1, 0}), {{2, 5}}),
                 -(5 * log(0.75) + 2 * log(0.8)) / 2));
  EXPECT_TRUE(is(nn::squared_error(of({2}, {1, 5}), of({2}, {2, 2})), 5));
  EXPECT_TRUE(is(nn::absolute_error(of({2}, {1, 5}), of({2}, {2, 2})), 2));
}

TEST_F(Losses, NeverBroadcastAndCheckTheirLabels) {
  EXPECT_ERROR(ShapeError, nn::squared_error(of({2, 1}, {1, 2}), of({2}, {1, 2})),
               "outputs of shape [2, 1] and targets of shape [2]");
  const Value open = graph.input("open", DType::f32, {kAny});
  EXPECT_ERROR(
      ShapeError,
      Session(graph).run({{nn::absolute_error(of({2}, {1, 2}), open)}}, {{open, floats({1}, {1})}}),
      "must be equal");
  EXPECT_ERROR(ShapeError, nn::cross_entropy(logits, expand_dims(labels, 1)),
               "need i32 labels of shape [2]");
  EXPECT_ERROR(DataError, evaluate(nn::cross_entropy(logits, labels + 1)),
               "is 3, but must be at least 0 and below 3");
  EXPECT_ERROR(ArgumentError, nn::cross_entropy(logits, labels, {.class_weights = {1, 2}}),
               "2 numbers, but there are 3 classes");
}

using MetricFunction = std::function<nn::Metric(const Value&, const Value&)>;

/// The metric over all rows, which must not depend on the size of the batches.
double score(const MetricFunction& make, const Tensor& outputs, const Tensor& targets) {
  const Graph graph;
  const Value x = graph.input("outputs", outputs.dtype(), outputs.shape().with(0, kAny));
  const Value y = graph.input("targets", targets.dtype(), targets.shape().with(0, kAny));
  const nn::Metric metric = make(x, y);
  Session session(graph);
  nn::Meter meter(metric);
  Numbers scores;
  const std::int64_t rows = outputs.shape()[0];
  for (const std::int64_t batch : {rows, rows - 1, std::int64_t{1}}) {
    meter.reset();
    for (std::int64_t first = 0; first < rows; first += batch) {
      const std::int64_t count = std::min(batch, rows - first);
      meter.add(session.run({metric.values},
                            {{x, outputs.rows(first, count)}, {y, targets.rows(first, count)}}));
    }
    scores.push_back(meter.value());
  }
  EXPECT_TRUE(close(scores, Numbers(3, scores[0])));
  return scores[0];
}

TEST(Metrics, OfSeveralClasses) {
  // The predictions are 0, 0, 1, 2 and, by a tie, 0. Class 3 never occurs.
  const Tensor scores =
      floats({5, 4}, {.7, .2, .1, 0, .5, .4, .1, 0, .2, .5, .3, 0, .1, .3, .6, 0, .4, .2, .4, 0});
  const Tensor labels({5}, {0, 1, 1, 0, 2});
  EXPECT_DOUBLE_EQ(score(nn::accuracy, scores, labels), 0.4);
  EXPECT_DOUBLE_EQ(
      score([](auto& a, auto& b) { return nn::top_k_accuracy(a, b, 1); }, scores, labels), 0.4);
  EXPECT_DOUBLE_EQ(
      score([](auto& a, auto& b) { return nn::top_k_accuracy(a, b, 2); }, scores, labels), 0.8);
  EXPECT_DOUBLE_EQ(score(nn::balanced_accuracy, scores, labels), (0.5 + 0.5 + 0) / 3);
  EXPECT_DOUBLE_EQ(score(nn::f1, scores, labels), (2.0 / 5 + 2.0 / 3 + 0) / 3);
  EXPECT_DOUBLE_EQ(score(nn::roc_auc, scores, labels), (0.5 + 1 + 0.75) / 3);
}

TEST(Metrics, OfTwoClassesAreThoseOfTheSecond) {
  const Tensor scores = floats({5, 2}, {.1, .9, .4, .6, .4, .6, .7, .3, .8, .2});
  const Tensor labels({5}, {1, 1, 0, 1, 0});
  EXPECT_DOUBLE_EQ(score(nn::f1, scores, labels), 4.0 / 6);
  EXPECT_DOUBLE_EQ(score(nn::roc_auc, scores, labels), (2 + 1.5 + 1) / 6);
  EXPECT_DOUBLE_EQ(score(nn::average_precision, scores, labels), (1 + 2.0 / 3 + 3.0 / 4) / 3);
  EXPECT_TRUE(std::isnan(score(nn::roc_auc, scores, Tensor(DType::i32, {5}))));
}

TEST(Metrics, OfNumbersHoldUpUnderALargeMean) {
  const Tensor outputs = floats({3, 1}, {1e6 + 1, 1e6 + 4, 1e6 + 5});
  const Tensor targets = floats({3, 1}, {1e6 + 1, 1e6 + 2, 1e6 + 6});
  EXPECT_DOUBLE_EQ(score(nn::mae, outputs, targets), 1);
  EXPECT_DOUBLE_EQ(score(nn::rmse, outputs, targets), std::sqrt(5.0 / 3));
  EXPECT_NEAR(score(nn::r2, outputs, targets), 1 - 5.0 / 14, 1e-9);
}

}  // namespace
}  // namespace covey::test
