// Checks every case's values against its reference and its gradients against the reference's finite
// differences, on each instruction set that the processor has.

#include <hwy/targets.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "graph/graph_state.h"
#include "graph/ops/reference.h"

namespace covey::test {
namespace {

OpCases all_cases() {
  OpCases cases;
  for (const auto family : {elementwise_cases, reduction_cases, movement_cases, product_cases,
                            window_cases, sequence_cases}) {
    for (OpCase& op_case : family()) cases.push_back(std::move(op_case));
  }
  return cases;
}

/// A case's graph, and random inputs for it.
struct Subject {
  /// With `open_batch`, the first input's first size is left open.
  explicit Subject(const OpCase& op_case, bool open_batch = false) {
    for (const Shape& shape : op_case.shapes) {
      const bool open = open_batch && inputs.empty() && shape.rank() > 0;
      inputs.push_back(graph.input(std::to_string(inputs.size()), DType::f32,
                                   open ? shape.with(0, kAny) : shape));
      arrays.push_back(
          {shape, numbers(random_floats(shape, inputs.size(), op_case.low, op_case.high))});
    }
    output = op_case.build(inputs);
  }

  /// Of the output's sum under `weights`.
  Values gradients_under(const Tensor& weights) const {
    return gradients(sum(output * graph.constant(weights)), inputs);
  }

  void on_each_target(const Values& outputs,
                      const std::function<void(const std::vector<Tensor>&)>& check) const {
    std::vector<FedInput> fed(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i)
      fed[i] = {inputs[i], floats(arrays[i].shape, arrays[i].values)};
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
      if (target == HWY_SSE4 || target == HWY_SSSE3 || target == HWY_AVX3_DL) continue;
      SCOPED_TRACE(hwy::TargetName(target));
      hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
      check(Session(graph, {.threads = 3}).run({.outputs = outputs}, fed));
    }
    hwy::SetSupportedTargetsForTest(0);
  }

  void expect_reference(const OpCase& op_case) const {
    const Array expected = op_case.reference(arrays);
    on_each_target({output}, [&](const std::vector<Tensor>& found) {
      EXPECT_EQ(found[0].shape(), expected.shape);
      EXPECT_TRUE(close(numbers(found[0]), expected.values, op_case.tolerance));
    });
  }

  Graph graph;
  Values inputs;
  Arrays arrays;
  Value output;
};

void expect_finite_differences(const OpCase& op_case, Subject subject) {
  constexpr double kStep = 1e-6;
  const Array centre = op_case.reference(subject.arrays);
  const Tensor weights = random_floats(centre.shape, 99);
  const Numbers weight = numbers(weights);
  // Large inputs are probed at a few places, both ends included, and small ones at more.
  const auto places_in = [&](std::size_t input) {
    const std::size_t size = subject.arrays[input].values.size();
    const std::size_t count = std::min<std::size_t>(size, size + weight.size() > 5000 ? 3 : 24);
    std::vector<std::size_t> places(count);
    for (std::size_t i = 1; i < count; ++i) places[i] = i * (size - 1) / (count - 1);
    return places;
  };
  std::vector<Numbers> slopes(subject.inputs.size());
  // A slope is a sum, whose rounding goes by the length of the vector of its terms.
  Numbers longest(slopes.size(), 1);
  for (std::size_t input = 0; input < slopes.size(); ++input) {
    for (const std::size_t place : places_in(input)) {
      Arrays moved = subject.arrays;
      moved[input].values[place] += kStep;
      const Numbers above = op_case.reference(moved).values;
      moved[input].values[place] -= 2 * kStep;
      const Numbers below = op_case.reference(moved).values;
      Numbers terms(weight.size());
      for (std::size_t i = 0; i < terms.size(); ++i)
        terms[i] = weight[i] * (above[i] - below[i]) / (2 * kStep);
      slopes[input].push_back(total(terms));
      longest[input] =
          std::max(longest[input],
                   std::sqrt(std::inner_product(terms.begin(), terms.end(), terms.begin(), 0.0)));
    }
  }
  for (const Subject& each : {subject, Subject(op_case, true)}) {
    each.on_each_target(each.gradients_under(weights), [&](const std::vector<Tensor>& found) {
      for (std::size_t input = 0; input < slopes.size(); ++input) {
        ASSERT_EQ(found[input].shape(), op_case.shapes[input]);
        Numbers probed;
        for (const std::size_t place : places_in(input))
          probed.push_back(found[input].values<float>()[place]);
        EXPECT_TRUE(close(probed, slopes[input], op_case.tolerance * longest[input]))
            << "input " << input;
      }
    });
  }
}

class OpTest : public testing::TestWithParam<OpCase> {};

TEST_P(OpTest, MatchesItsReferenceAndItsFiniteDifferences) {
  const OpCase& op_case = GetParam();
  Subject(op_case).expect_reference(op_case);
  if (op_case.differentiable) expect_finite_differences(op_case, Subject(op_case));
}

TEST_P(OpTest, MatchesItsReferenceOnNanInfiniteAndHugeInputs) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Subject subject(GetParam(), true);
  Numbers& values = subject.arrays[0].values;
  for (const double special : {std::nan(""), kInfinity, -kInfinity, 0x1p100, -0x1p100, 0.0, -1.0}) {
    SCOPED_TRACE(special);
    if (!values.empty()) values[values.size() * 2 / 3] = special;
    subject.expect_reference(GetParam());
  }
}

INSTANTIATE_TEST_SUITE_P(Ops, OpTest, testing::ValuesIn(all_cases()),
                         [](const auto& each) { return each.param.name; });

TEST(Ops, EveryOneOccursInACaseOrInItsGradient) {
  // These need a session's state or a fed flag, and are pinned by the tests under runtime/ and nn/.
  std::set<Op> seen = {Op::variable, Op::random_uniform, Op::branch, Op::sort_keys};
  for (const OpCase& op_case : all_cases()) {
    const Subject subject(op_case, true);
    std::vector<Edge> roots = {edge_of(subject.output)};
    if (op_case.differentiable) {
      for (const Value& gradient : subject.gradients_under(Tensor::scalar(1.0F)))
        roots.push_back(edge_of(gradient));
    }
    for (const Node* node : ancestors(roots)) seen.insert(node->op);
  }
  for (int op = 0; op <= static_cast<int>(Op::average_pool_gradient); ++op) {
    EXPECT_TRUE(seen.contains(static_cast<Op>(op))) << definition_of(static_cast<Op>(op)).name;
  }
}

}  // namespace
}  // namespace covey::test
