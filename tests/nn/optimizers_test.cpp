#include <cmath>
#include <numbers>

#include "support/expect.h"

namespace covey::test {
namespace {

constexpr int kSteps = 12;

/// A weight that starts at 2, after each step on the loss weight³ / 3.
Numbers descend(const nn::Optimizer& optimizer) {
  const Variable weight = Graph().scope().variable("weight", {}, nn::constant(2));
  const Update update = nn::minimize(weight.graph().scope("optimizer"), optimizer,
                                     weight * weight * weight / 3, {weight});
  Session session(weight.graph());
  Numbers path;
  for (int step = 0; step < kSteps; ++step) {
    session.run({.updates = {update}});
    path.push_back(session.get(weight).item());
  }
  return path;
}

/// The same in doubles, where `change(weight, gradient, step)` is what a step subtracts.
Numbers by_formula(const std::function<double(double, double, int)>& change) {
  Numbers path;
  double weight = 2;
  for (int step = 1; step <= kSteps; ++step)
    path.push_back(weight -= change(weight, weight * weight, step));
  return path;
}

TEST(Sgd, FollowsItsFormula) {
  EXPECT_TRUE(
      close(descend(nn::Sgd{0.1}), by_formula([](double, double g, int) { return 0.1 * g; })));
  for (const bool nesterov : {false, true}) {
    EXPECT_TRUE(close(descend(nn::Sgd{0.01, 0.9, nesterov, 0.5}),
                      by_formula([&, v = 0.0](double w, double g, int) mutable {
                        v = 0.9 * v + g + 0.5 * w;
                        return 0.01 * (nesterov ? g + 0.5 * w + 0.9 * v : v);
                      })));
  }
}

TEST(Adam, FollowsItsFormulaWithEitherKindOfDecay) {
  const auto direction = [m = 0.0, v = 0.0](double g, int t) mutable {
    m = 0.8 * m + 0.2 * g;
    v = 0.999 * v + 0.001 * g * g;
    return m / (1 - std::pow(0.8, t)) / (std::sqrt(v / (1 - std::pow(0.999, t))) + 0.01);
  };
  EXPECT_TRUE(close(descend(nn::Adam{0.1, 0.8, 0.999, 0.01, 0.5}),
                    by_formula([next = direction](double w, double g, int t) mutable {
                      return 0.1 * next(g + 0.5 * w, t);
                    })));
  EXPECT_TRUE(close(descend(nn::AdamW{0.1, 0.8, 0.999, 0.01, 0.5}),
                    by_formula([next = direction](double w, double g, int t) mutable {
                      return 0.1 * (next(g, t) + 0.5 * w);
                    })));
}

TEST(RmsProp, FollowsItsFormula) {
  EXPECT_TRUE(close(descend(nn::RmsProp{0.01, 0.9, 0.01, 0.5, 0.3}),
                    by_formula([s = 0.0, v = 0.0](double w, double g, int) mutable {
                      g += 0.3 * w;
                      s = 0.9 * s + 0.1 * g * g;
                      v = 0.5 * v + g / (std::sqrt(s) + 0.01);
                      return 0.01 * v;
                    })));
}

/// How far each of `steps` plain steps at rate 1 moves two weights whose gradients are 3 and -4.
Numbers moves(const nn::UpdateOptions& options, int steps = 1) {
  const Scope root = Graph().scope();
  const Variable a = root.variable("a", {}, nn::zeros());
  const Variable b = root.variable("b", {}, nn::zeros());
  const Update update =
      nn::minimize(root / "sgd", nn::Sgd{1}, 3 * a - 4 * b, root.parameters(), options);
  Session session(root.graph());
  Numbers found;
  for (int step = 0; step < steps; ++step) {
    session.set(a, Tensor::scalar(0.0));
    session.run({.updates = {update}});
    found.push_back(steps == 1 ? -session.get(a).item() : -session.get(a).item() / 3);
  }
  if (steps == 1) found.push_back(-session.get(b).item());
  return found;
}

TEST(Clipping, LimitsTheJointNormOrEachValue) {
  EXPECT_TRUE(close(moves({.clip_norm = 1}), {0.6, -0.8}));
  EXPECT_TRUE(close(moves({.clip_norm = 6}), {3, -4}));
  EXPECT_TRUE(close(moves({.clip_value = 3.5}), {3, -3.5}));
}

TEST(Schedules, GiveTheirFactors) {
  EXPECT_TRUE(
      close(moves({nn::StepSchedule{.steps = 2, .factor = 0.5}}, 5), {1, 1, 0.5, 0.5, 0.25}));
  EXPECT_TRUE(close(moves({nn::WarmupSchedule{.steps = 4}}, 5), {0.25, 0.5, 0.75, 1, 1}));
  EXPECT_TRUE(
      close(moves({nn::CosineSchedule{.steps = 5, .final_factor = 0.2, .warmup_steps = 2}}, 7),
            {0.5, 1, 1, 0.8, 0.4, 0.2, 0.2}));
  EXPECT_ERROR(ArgumentError, moves({nn::CosineSchedule{.epochs = 2}}), "only a trial has epochs");
}

TEST(Minimize, LeavesAloneWhatTheLossDoesNotDependOn) {
  const Scope root = Graph().scope();
  const Variable used = root.variable("used", {}, nn::ones());
  const Variable unused = root.variable("unused", {}, nn::ones());
  const Update update =
      nn::minimize(root / "adam", nn::AdamW{.weight_decay = 1}, used, root.parameters());
  Session session(root.graph());
  session.run({.updates = {update}});
  EXPECT_LT(session.get(used).item(), 1);
  EXPECT_EQ(session.get(unused).item(), 1);
  EXPECT_ERROR(ArgumentError, nn::minimize(root / "other", nn::Adam{}, used, {unused}),
               "nothing to train");
  EXPECT_ERROR(ArgumentError, descend(nn::Adam{.beta1 = 1}),
               "beta1 is 1, but must be at least 0 and below 1");
  EXPECT_ERROR(ArgumentError, descend(nn::Sgd{.learning_rate = -1}), "learning_rate is -1");
}

}  // namespace
}  // namespace covey::test
