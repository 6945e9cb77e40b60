#include "graph/graph_state.h"
#include "support/samples.h"

namespace covey::test {
namespace {

using Strings = std::vector<std::string>;

Strings paths_of(const std::vector<Variable>& variables) {
  Strings names;
  for (const Variable& variable : variables) names.push_back(variable.name());
  return names;
}

Value scaled(const Scope& scope, const Value& x) {
  return x * scope.variable("scale", {x.shape()[-1]}, nn::ones());
}

class Finding : public testing::Test {
 protected:
  Finding() {
    x = nn::dense(net / "trunk/a1", x, {.units = 1000});
    x = nn::batch_norm((net / "trunk/norm").frozen(), x);
    x = scaled(net / "trunk2", x);
    x = nn::layer(net / "a[1]", "scaled", [&] { return scaled(net / "a[1]", x); });
    nn::minimize(graph.scope("adam"), nn::Adam{}, sum(x), net.parameters());
  }

  Graph graph;
  Scope net = graph.scope("net");
  Value x = graph.input("x", DType::f32, {kAny, 3});
};

TEST_F(Finding, VariablesByPathOrGlob) {
  EXPECT_EQ(net.variables("trunk").size(), 6U);
  EXPECT_EQ(paths_of(net.parameters("trunk/")),
            (Strings{"net/trunk/a1/weight", "net/trunk/a1/bias"}));
  EXPECT_EQ(paths_of(net.variables("*/scale")), (Strings{"net/trunk2/scale", "net/a[1]/scale"}));
  EXPECT_EQ(paths_of(net.variables("trunk?")), Strings{"net/trunk2/scale"});
  EXPECT_EQ(paths_of(net.variables("a[1]")), Strings{"net/a[1]/scale"});
}

TEST_F(Finding, NothingIsAnErrorThatListsNearNames) {
  EXPECT_ERROR(ArgumentError, net.variables("trunk/a1/wieght"),
               "no variable in net matches \"trunk/a1/wieght\"; the nearest are trunk/a1/weight, ");
  EXPECT_ERROR(ArgumentError, net.parameters("*/gamma"), "no trainable variable in net matches");
  EXPECT_ERROR(ArgumentError, net.outputs("*/nrom"), "the nearest are trunk/norm, ");
  EXPECT_ERROR(ArgumentError, net.output("trunk"), "no layer in net matches");
  EXPECT_ERROR(ArgumentError, Graph().scope().variables("*"), "there are none");
  EXPECT_ERROR(ArgumentError, graph.scope("nte").parameters(),
               "no layer or variable matches \"nte\"; the nearest are ");
  EXPECT_ERROR(ArgumentError, net.training().output("trunk/a1"), "built only for inference");
}

TEST_F(Finding, LayerOutputs) {
  EXPECT_EQ(net.outputs("trunk").size(), 2U);
  EXPECT_EQ(edge_of(net.output("a[1]")), edge_of(x));
  EXPECT_EQ(net.output("trunk/a1").shape(), (Shape{kAny, 1000}));
}

TEST_F(Finding, TheSummaryHasLayersShapesAndParameterCounts) {
  EXPECT_EQ(graph.scope().summary(),
            "layer           type        output     parameters\n"
            "net/trunk/a1    dense       [?, 1000]  4,000\n"
            "net/trunk/norm  batch_norm  [?, 1000]  2,000 (frozen)\n"
            "net/trunk2                             1,000\n"
            "net/a[1]        scaled      [?, 1000]  1,000\n"
            "total                                  8,000 (2,000 frozen)\n");
}

}  // namespace
}  // namespace covey::test
