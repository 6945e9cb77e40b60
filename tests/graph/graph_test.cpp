#include "support/expect.h"

namespace covey::test {
namespace {

std::vector<std::string> names_of(const std::vector<Variable>& variables) {
  std::vector<std::string> names;
  names.reserve(variables.size());
  for (const Variable& variable : variables) names.push_back(variable.name());
  return names;
}

TEST(Scope, RefusesANameTwiceUnlessReusing) {
  const Scope net = Graph().scope("mlp") / "hidden";
  const Variable first = net.variable("weight", {784, 128}, nn::ones());
  EXPECT_ERROR(
      ArgumentError, net.variable("weight", {784, 128}, nn::ones()),
      "mlp/hidden/weight already exists with shape [784, 128]; pass scope.reusing() to share it");
  const Variable again = net.reusing().variable("weight", {784, 128}, nn::zeros());
  EXPECT_EQ(evaluate(min(first * again)).item(), 1);
  EXPECT_EQ(net.variables().size(), 1U);
}

TEST(Scope, ReusesOnlyWhatExistsWithThatShape) {
  const Scope net = Graph().scope("net");
  net.variable("weight", {2, 3}, nn::ones());
  EXPECT_ERROR(ArgumentError, net.reusing().variable("wieght", {2, 3}, nn::ones()),
               "did you mean \"net/weight\"?");
  EXPECT_ERROR(ShapeError, net.reusing().variable("weight", {3, 2}, nn::ones()),
               "exists with shape [2, 3]");
  EXPECT_ERROR(ArgumentError, net.reusing().reusing(false).variable("weight", {2, 3}, nn::ones()),
               "already exists");
}

TEST(Scope, NamesUnnamedLayersByTheirOwnGraphAlone) {
  const auto two_layers = [](const Scope& scope, const Value& x) {
    const Value hidden = nn::dense(scope.unique("dense"), x, {.units = 2, .bias = false});
    return nn::dense(scope.training().unique("dense"), hidden, {.units = 3, .bias = false});
  };
  for (int round = 0; round < 2; ++round) {
    const Graph graph;
    const Value x = graph.input("x", DType::f32, {kAny, 4});
    two_layers(graph.scope("net"), x);
    two_layers(graph.scope("net").reusing(), x);
    two_layers(graph.scope().reusing() / "net", x);
    EXPECT_EQ(names_of(graph.scope().variables()),
              (std::vector<std::string>{"net/dense_0/weight", "net/dense_1/weight"}));
  }
}

TEST(Scope, ListsVariablesByWholePartsOfTheirPaths) {
  const Scope root = Graph().scope();
  root.variable("dense1/weight", {}, nn::ones());
  root.variable("dense1/count", {}, nn::ones(), {.trainable = false});
  root.variable("dense10/weight", {}, nn::ones());
  EXPECT_EQ(names_of((root / "dense1").variables()),
            (std::vector<std::string>{"dense1/weight", "dense1/count"}));
  EXPECT_EQ(names_of(root.parameters()),
            (std::vector<std::string>{"dense1/weight", "dense10/weight"}));
  EXPECT_ERROR(ArgumentError, root / "a//b", "no part of a path may be empty");
}

TEST(Graph, ChecksShapesAsEachNodeIsAdded) {
  const Graph graph;
  const Value x = graph.input("x", DType::f32, {kAny, 3});
  const Value y = graph.input("y", DType::f32, {4, 5});
  const Value labels = graph.input("labels", DType::i32, {kAny});
  EXPECT_ERROR(ShapeError, x + y, "add: shapes [?, 3] and [4, 5] do not broadcast");
  EXPECT_ERROR(ShapeError, matmul(x, y),
               "matmul: cannot multiply [?, 3] by [4, 5]: 3 columns must match 4 rows");
  EXPECT_ERROR(ShapeError, x * labels,
               "multiply: operands must have one type, but are f32 and i32");
  EXPECT_ERROR(ShapeError, labels * 0.5, "0.5 is not a value of type i32");
  EXPECT_ERROR(ShapeError, exp(labels), "exp: takes f32");
  EXPECT_ERROR(ShapeError, reshape(y, {3, kAny}), "do not fill");
  EXPECT_ERROR(ShapeError, concat({x, y}, 0), "must be equal but for axis 0");
  EXPECT_ERROR(ShapeError, sum(x, {2}), "sum: shape [?, 3] has no axis 2");
  EXPECT_ERROR(ShapeError, transpose(y, {0, 0}), "named twice");
  EXPECT_ERROR(ShapeError, gather(y, x), "indices must be i32");
  EXPECT_ERROR(ShapeError, select(x, x, x), "must be boolean");
  EXPECT_ERROR(ShapeError, max_pool(x), "[batch, height, width, channels]");
  EXPECT_ERROR(ArgumentError, slice(x, 0, 0, 1, 0), "step is 0");
}

TEST(Graph, InfersWhatItCanOfOpenShapes) {
  const Value x = Graph().input("x", DType::f32, {kAny, kAny, 7, 3});
  EXPECT_EQ(max_pool(x).shape(), (Shape{kAny, kAny, 3, 3}));
  EXPECT_EQ(flatten(mean(x, {1})).shape(), (Shape{kAny, 21}));
  EXPECT_EQ((x + x.graph().constant(Tensor(DType::f32, {5, 1, 1}))).shape(),
            (Shape{kAny, 5, 7, 3}));
}

TEST(Graph, SharesNothingWithAnother) {
  const Value a = Graph().input("x", DType::f32, {});
  const Value b = Graph().input("x", DType::f32, {});
  EXPECT_ERROR(ArgumentError, a + b, "belongs to another graph");
  EXPECT_ERROR(ArgumentError, a + Value(), "empty Value");
  EXPECT_ERROR(ArgumentError, a.graph().input("x", DType::f32, {}),
               "already has an input named \"x\"");
}

TEST(Gradients, AddUpOverUsesAndStopWhereTold) {
  const Graph graph;
  const Value x = graph.constant(3);
  const Value unused = graph.constant(floats({2}, {1, 2}));
  const std::vector<Value> found = gradients(x * x + 5 * x + x * stop_gradient(x), {x, unused});
  EXPECT_EQ(evaluate(found[0]).item(), 6 + 5 + 3);
  EXPECT_EQ(numbers(evaluate(found[1])), (Numbers{0, 0}));
}

TEST(Gradients, CanBeTakenOfGradients) {
  const Value x = Graph().constant(floats({2}, {2, -1}));
  const Value first = gradients(sum(relu(x) * x * x), {x})[0];
  EXPECT_EQ(numbers(evaluate(gradients(sum(first), {x})[0])), (Numbers{12, 0}));
}

TEST(Gradients, AreSharedAmongTiesAndFiniteAtZeroPowers) {
  const Value x = Graph().constant(floats({3}, {0, 4, 4}));
  EXPECT_EQ(numbers(evaluate(gradients(max(x), {x})[0])), (Numbers{0, 0.5, 0.5}));
  EXPECT_EQ(numbers(evaluate(gradients(sum(maximum(x, 0)), {x})[0])), (Numbers{0.5, 1, 1}));
  EXPECT_EQ(numbers(evaluate(gradients(sum(pow(x, 0) + pow(0, x)), {x})[0])), (Numbers{0, 0, 0}));
}

TEST(Gradients, NeedAScalarLoss) {
  const Value x = Graph().input("x", DType::f32, {3});
  EXPECT_ERROR(ShapeError, gradients(x, {x}), "must be an f32 scalar, but is f32 [3]");
}

}  // namespace
}  // namespace covey::test
