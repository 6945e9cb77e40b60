// Gradients are on their way to the other ranks while the backward pass goes on.

#include "ranks/thread_ranks.h"

namespace covey::test {
namespace {

constexpr std::int64_t kWidth = 300;
/// Of the model with plain layers. The other layers change it by about 1%.
constexpr double kGradientBytes = 4 * ((5 + 2 * (kWidth + 1)) * kWidth + (kWidth + 1) * 3);

using Layer = std::function<Value(const Scope&, const Value&)>;

Value plain(const Scope& scope, const Value& x) { return nn::dense(scope, x, {kWidth}); }

/// Two large layers, and before them a small one at whose gradient the bytes sent are noted.
struct Watched {
  Value operator()(const Scope& scope, const Value& x) const {
    const auto forward = [wire = wire, seen = seen](const std::vector<Tensor>& inputs) {
      seen->before = wire->bytes_sent;
      return inputs[0].clone();
    };
    const auto backward = [wire = wire, seen = seen](const std::vector<Tensor>&, const Tensor&,
                                                     const Tensor& gradient) {
      seen->early = wire->bytes_sent - seen->before;
      if (std::exchange(seen->is_to_fail, false)) throw std::runtime_error("late");
      return std::vector{gradient.clone()};
    };
    Value hidden = CustomOp({"probe", forward, backward})({plain(scope / "first", x)});
    for (const char* name : {"second", "third"}) hidden = layer(scope / name, hidden);
    return nn::dense(scope / "out", hidden, {3});
  }

  struct Seen {
    std::int64_t before = 0;
    std::int64_t early = 0;
    bool is_to_fail = false;
  };

  const ThreadWire* wire;
  Layer layer;
  std::shared_ptr<Seen> seen = std::make_shared<Seen>();
};

Watched watched(const ProcessGroup& group, const Layer& layer) {
  return {dynamic_cast<const ThreadWire*>(group.wire().get()), layer};
}

Tensor labels() { return Tensor({6}, std::vector{0, 1, 2, 2, 1, 1}); }

using LossOfLogits = std::function<Value(const Value&, const Value&)>;

/// A function that takes a step, and returns the weights after it.
std::function<NamedTensors()> stepper(const ProcessGroup& group, const Watched& model,
                                      const LossOfLogits& loss) {
  const Graph graph;
  const Value x = graph.input("x", DType::f32, {kAny, 4});
  const Value y = graph.input("y", DType::i32, {kAny});
  const Scope net = graph.scope("net").training();
  const Value cost = loss(model(net, x), y);
  const Update update = nn::minimize(graph.scope("sgd"), nn::Sgd{}, cost, net.parameters());
  const Session session(graph, {.threads = 1, .target = group});
  return [=, rows = random_floats({6, 4}, group.rank())] {
    session.run({{cost}, {update}}, {{x, rows}, {y, labels()}});
    return session.weights();
  };
}

/// Half of a gradient leaves at once, and the other half once the other rank's part has come.
void expect_overlap(const Layer& layer, const LossOfLogits& loss) {
  const auto [early, all] = on_ranks(2, [&](const ProcessGroup& group) {
    const Watched model = watched(group, layer);
    stepper(group, model, loss)();
    return std::pair(model.seen->early, model.wire->bytes_sent.load());
  })[0];
  EXPECT_GT(early, 0.4 * kGradientBytes);
  EXPECT_NEAR(all, kGradientBytes, 0.02 * kGradientBytes);
}

Value own_loss(const Value& logits, const Value&) { return mean(square(logits)); }

Value built_in_loss(const Value& logits, const Value& y) { return nn::cross_entropy(logits, y); }

TEST(Overlap, HoldsForAnyLoss) {
  expect_overlap(plain, own_loss);
  expect_overlap(plain, built_in_loss);
  expect_overlap(plain, [](const Value& logits, const Value& y) {
    return nn::cross_entropy(logits, y, {.class_weights = {1, 4, 2}});
  });
}

TEST(Overlap, HoldsWithBatchNorm) {
  expect_overlap([](const Scope& scope,
                    const Value& x) { return nn::batch_norm(scope / "norm", plain(scope, x)); },
                 built_in_loss);
}

TEST(Overlap, HoldsForWeightsOnTheLeft) {
  expect_overlap(
      [](const Scope& scope, const Value& x) {
        const Variable weight = scope.variable("weight", {kWidth, kWidth}, nn::ones());
        return transpose(matmul(weight, transpose(x, {1, 0})), {1, 0});
      },
      own_loss);
}

TEST(Overlap, HoldsForVariablesWithOneGradient) {
  expect_overlap(
      [](const Scope& scope, const Value& x) {
        const Value hidden = plain(scope, x);
        return hidden + (scope.variable("a", {kWidth}, nn::ones()) +
                         reshape(scope.variable("b", {2, kWidth / 2}, nn::ones()), {kWidth}));
      },
      own_loss);
}

TEST(Overlap, HoldsInATrial) {
  for (const std::int64_t accumulate : {1, 2}) {
    const auto early = on_ranks(2, [&](const ProcessGroup& group) {
      const Watched model = watched(group, plain);
      Trial trial{.model = model, .batch_size = 6, .epochs = 1, .shards = 2};
      trial.accumulate = accumulate;
      fit({trial}, data::from_arrays({{"x", random_floats({6, 4}, 1)}, {"y", labels()}}),
          {.workers = 1, .target = group});
      return model.seen->early;
    })[0];
    EXPECT_GT(early, 0.4 * kGradientBytes) << accumulate;
  }
}

TEST(Overlap, LeavesNoTraceOfAStepThatFailsHalfSent) {
  const auto weights_after = [](bool fails_first) {
    return on_ranks(2, [&](const ProcessGroup& group) {
      const Watched model = watched(group, plain);
      const auto step = stepper(group, model, built_in_loss);
      if (fails_first) {
        model.seen->is_to_fail = group.rank() == 1;
        EXPECT_ANY_THROW(step());
        EXPECT_GT(model.seen->early, 0);
      }
      return step();
    });
  };
  const NamedTensors usual = weights_after(false)[0];
  for (const NamedTensors& found : weights_after(true)) EXPECT_TRUE(same_bits(found, usual));
}

}  // namespace
}  // namespace covey::test
