#include <cmath>

#include "support/expect.h"

namespace covey::test {
namespace {

Value constant(const Shape& shape, const Numbers& values) {
  return Graph().constant(floats(shape, values));
}

Scope scope_of(const Value& x, const std::string& name = "layer") { return x.graph().scope(name); }

/// The mean, the variance and the largest magnitude.
Numbers statistics(const Value& x) {
  return numbers(evaluate(
      concat({reshape(mean(x), {1}), reshape(variance(x), {1}), reshape(max(abs(x)), {1})}, 0)));
}

TEST(Dense, MultipliesAddsAndActivates) {
  const Value x = constant({1, 1, 2}, {1, 2});
  const Value y =
      nn::dense(scope_of(x), x,
                {.units = 3,
                 .activation = Activation::relu,
                 .weight_initializer = nn::constant(floats({2, 3}, {1, 2, -3, 4, 5, -6})),
                 .bias_initializer = nn::constant(0.5)});
  EXPECT_EQ(y.shape(), (Shape{1, 1, 3}));
  EXPECT_EQ(numbers(evaluate(y)), (Numbers{9.5, 12.5, 0}));
}

TEST(Conv2d, DeclaresItsWeightAsHeightWidthInOut) {
  const Value x = Graph().input("x", DType::f32, {kAny, 9, 9, 4});
  const nn::Conv2dOptions options{.filters = 6, .kernel = {3, 5}, .stride = 2, .groups = 2};
  EXPECT_EQ(nn::conv2d(scope_of(x, "down"), x, options).shape(), (Shape{kAny, 5, 5, 6}));
  EXPECT_EQ(nn::conv2d_transpose(scope_of(x, "up"), x, options).shape(), (Shape{kAny, 18, 18, 6}));
  for (const char* name : {"down", "up"}) {
    EXPECT_EQ(scope_of(x, name).parameters()[0].shape(), (Shape{3, 5, 2, 6}));
    EXPECT_EQ(scope_of(x, name).parameters()[1].shape(), (Shape{6}));
  }
}

TEST(Layers, PoolFlattenAndAddResiduals) {
  const Value x = constant({1, 2, 2, 2}, {1, 10, 2, 20, 3, 30, 6, 0});
  const Scope scope = scope_of(x);
  EXPECT_EQ(numbers(evaluate(nn::global_average_pool(scope, x))), (Numbers{3, 15}));
  EXPECT_EQ(numbers(evaluate(nn::global_max_pool(scope, x))), (Numbers{6, 30}));
  EXPECT_EQ(numbers(evaluate(nn::average_pool(scope, x))), (Numbers{3, 15}));
  EXPECT_EQ(nn::reshape(scope, nn::flatten(scope, x), {kAny, 2}).shape(), (Shape{1, 4, 2}));
  const auto body = [](const Scope& inner, const Value& v) {
    return -nn::global_average_pool(inner, v) * 2;
  };
  EXPECT_EQ(
      numbers(evaluate(nn::residual(scope, x, body, {nn::global_max_pool, Activation::sigmoid}))),
      (Numbers{0.5, 0.5}));
  EXPECT_ERROR(ShapeError, nn::residual(scope, x, body),
               "layer: its layers give shape [1, 2], which cannot be added to [1, 2, 2, 2]");
}

TEST(Layers, ErrorsNameTheLayer) {
  const Value x = Graph().input("x", DType::f32, {kAny, 4, 4, 3});
  const Scope net = scope_of(x, "net/a");
  EXPECT_ERROR(ArgumentError, nn::dropout(net, x, {.rate = 1.5}),
               "net/a: rate is 1.5, but must be at least 0 and below 1");
  EXPECT_ERROR(ArgumentError, nn::dense(net, x, {}), "net/a: units is 0, but must be at least 1");
  EXPECT_ERROR(ShapeError, nn::conv2d(net, flatten(x), {.filters = 2}), "net/a: takes images");
  EXPECT_ERROR(ShapeError, nn::conv2d(net, x, {.filters = 2, .groups = 2}),
               "3 input channels cannot be split into 2 groups");
  EXPECT_ERROR(ShapeError, nn::max_pool(net, x, {.kernel = 5}),
               "net/a: max_pool: a window 5 cells high does not fit");
}

struct Normalized {
  Normalized() {
    training = nn::batch_norm(net.training(), x);
    inference = nn::batch_norm(net.reusing(), x);
  }

  /// The outputs of a training step, then the moving mean and variance.
  Numbers step(const Numbers& rows, const Value& loss) {
    Numbers found = numbers(session.run({{training}, {nn::update_statistics(loss)}},
                                        {{x, floats({std::ssize(rows), 1}, rows)}})[0]);
    for (const char* name : {"moving_mean", "moving_variance"})
      found.push_back(session.get((net / name).variables()[0]).item());
    return found;
  }

  Graph graph;
  Scope net = graph.scope("norm");
  Value x = graph.input("x", DType::f32, {kAny, 1});
  Value training;
  Value inference;
  Session session{graph};
};

TEST(BatchNorm, TrainsOnTheBatchAndInfersFromUnbiasedMovingStatistics) {
  Normalized norm;
  // The mean is 3, and the variance 14 / 3, or 7 when unbiased.
  const double scale = 1 / std::sqrt(14.0 / 3 + 1e-5);
  EXPECT_TRUE(close(norm.step({1, 2, 6}, sum(norm.training)),
                    {-2 * scale, -scale, 3 * scale, 0.3, 0.9 + 0.7}));
  EXPECT_TRUE(
      close(numbers(norm.session.run({{norm.inference}}, {{norm.x, floats({1, 1}, {2})}})[0]),
            {1.7 / std::sqrt(1.6 + 1e-5)}));
}

TEST(BatchNorm, StaysFiniteOnABatchOfOneRow) {
  Normalized norm;
  EXPECT_TRUE(close(norm.step({5}, sum(norm.training)), {0, 0.5, 0.9}));
}

TEST(BatchNorm, MovesOnceForEachUseThatTheLossDependsOn) {
  Normalized norm;
  const Value second_use = nn::batch_norm(norm.net.reusing().training(), norm.x * 2);
  nn::batch_norm(norm.net.reusing().training(), norm.x * 100);
  EXPECT_TRUE(close(norm.step({5}, sum(norm.training + second_use)), {0, 0.9 * 0.5 + 1, 0.81}));
}

TEST(Dropout, DropsItsRateAndKeepsTheMeanInTrainingAlone) {
  const Value x = broadcast_to(Graph().constant(1), {100, 1000});
  EXPECT_TRUE(close(statistics(nn::dropout(scope_of(x).training(), x, {.rate = 0.2})),
                    {1, 0.25, 1.25}, 0.005));
  EXPECT_EQ(statistics(nn::dropout(scope_of(x), x, {.rate = 0.2})), (Numbers{1, 0, 1}));
}

TEST(GaussianNoise, HasItsDeviationInTrainingAlone) {
  const Value x = broadcast_to(Graph().constant(0), {100, 1000});
  const Value noisy = nn::gaussian_noise(scope_of(x).training(), x, {.deviation = 2});
  EXPECT_NEAR(statistics(noisy)[1], 4, 0.05);
  EXPECT_NEAR(evaluate(mean(cast(abs(noisy) < 2, DType::f32))).item(), 0.6827, 0.005);
  EXPECT_EQ(statistics(nn::gaussian_noise(scope_of(x), x)), (Numbers{0, 0, 0}));
}

TEST(Initializers, HaveTheirVariances) {
  // A weight [3, 3, 100, 200] has 900 inputs and 1800 outputs for each unit.
  const std::vector<std::pair<Initializer, double>> expected = {{nn::glorot_uniform(), 2.0 / 2700},
                                                                {nn::glorot_normal(), 2.0 / 2700},
                                                                {nn::he_uniform(), 2.0 / 900},
                                                                {nn::he_normal(), 2.0 / 900},
                                                                {nn::lecun_uniform(), 1.0 / 900},
                                                                {nn::lecun_normal(), 1.0 / 900},
                                                                {nn::uniform(-3, 3), 3},
                                                                {nn::normal(0.5), 0.25},
                                                                {nn::truncated_normal(1), 0.77374}};
  for (const auto& [initializer, wanted] : expected) {
    const Numbers found = statistics(Graph().scope().variable("w", {3, 3, 100, 200}, initializer));
    EXPECT_NEAR(found[0] / std::sqrt(wanted), 0, 0.01);
    EXPECT_NEAR(found[1] / wanted, 1, 0.01);
  }
  EXPECT_NEAR(statistics(Graph().scope().variable("w", {100'000}, nn::truncated_normal(1, 5)))[2],
              6.995, 0.005);
}

}  // namespace
}  // namespace covey::test
