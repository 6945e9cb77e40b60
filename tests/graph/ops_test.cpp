// Every op's cases, on each instruction set that the processor has.

#include <hwy/targets.h>

#include <set>

#include "graph/graph_state.h"
#include "graph/ops/op_checks.h"

namespace covey::test {
namespace {

void on_each_target(const std::function<void(const SessionOptions&)>& check) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (target == HWY_SSE4 || target == HWY_SSSE3 || target == HWY_AVX3_DL) continue;
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
    check({.threads = 3});
  }
  hwy::SetSupportedTargetsForTest(0);
}

class OpTest : public testing::TestWithParam<OpCase> {};

TEST_P(OpTest, MatchesItsReferenceAndItsFiniteDifferences) {
  expect_values_and_gradients(GetParam(), on_each_target);
}

TEST_P(OpTest, MatchesItsReferenceOnNanInfiniteAndHugeInputs) {
  expect_special_values(GetParam(), on_each_target);
}

INSTANTIATE_TEST_SUITE_P(Ops, OpTest, testing::ValuesIn(all_cases()),
                         [](const auto& each) { return each.param.name; });

TEST(Ops, EveryOneOccursInACaseOrInItsGradient) {
  // These need a session's state, a fed flag or the compiler, and are pinned by the tests under
  // runtime/ and nn/.
  std::set<Op> seen = {Op::variable,  Op::random_uniform, Op::branch,
                       Op::sort_keys, Op::real_steps,     Op::round_to_bf16};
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
