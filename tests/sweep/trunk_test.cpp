#include <atomic>

#include "data/sample_reader.h"
#include "models/model_state.h"
#include "support/samples.h"
#include "train/feature_store.h"
#include "train/trunk_stage.h"

namespace covey::test {
namespace {

Value body(const Scope& scope, Value x) {
  x = nn::conv2d(scope / "conv", x, {.filters = 8});
  x = nn::batch_norm(scope / "norm", x, {.activation = Activation::relu});
  x = nn::conv2d(scope / "deep", x, {.filters = 16, .stride = 2, .activation = Activation::relu});
  return flatten(x - mean(x, {1, 2}, true));
}

Weights body_weights(std::int64_t seed = 1) {
  const Graph graph;
  body(graph.scope("body"), graph.input("x", DType::f32, {kAny, 6, 6, 1}));
  return {Session(graph, {.seed = seed}).weights(), {.ignore = {"head"}}};
}

Trial head_on(const Weights& weights, std::int64_t seed, const std::string& frozen = "body") {
  const auto model = [](const Scope& scope, const Value& x) {
    const Value dropped = nn::dropout(scope / "drop", body(scope / "body", x), {.rate = 0.1});
    return nn::dense(scope / "head", dropped, {.units = 3});
  };
  return {.model = model,
          .optimizer = nn::Adam{0.02},
          .batch_size = 5 + 3 * seed,
          .epochs = 3,
          .seed = seed,
          .start_from = weights,
          .freeze = {frozen}};
}

/// Counts the readings of "x".
class Counted final : public data::DerivedReader {
 public:
  using DerivedReader::DerivedReader;

  void read(const data::Visit& visit, std::span<std::byte* const> destinations) const override {
    if (destinations[0] != nullptr) ++readings;
    inner().reader().read(visit, destinations);
  }

  mutable std::atomic<std::int64_t> readings = 0;

  data::Source over(const data::Source& other) const override { return other; }
};

std::vector<std::vector<std::size_t>> columns_of(const std::vector<Trial>& trials) {
  const auto data = std::make_shared<TrainingData>(data::Dataset{banded(20), {}});
  const SessionSupply supply({.pool = Pool()});
  std::deque<BuiltTrial> built;
  std::vector<const BuiltTrial*> all;
  all.reserve(trials.size());
  for (const Trial& trial : trials)
    all.push_back(&built.emplace_back(trial, data, Ranking{"loss"}, supply));
  return lay_out_feed(all).columns;
}

TEST(Trunk, IsOneColumnOfTheFeedForAllTrialsThatWereGivenTheSameWeights) {
  const Weights weights = body_weights();
  Trial learning = head_on(weights, 4);
  learning.freeze = {};
  // After "x" and "y", the training side's feature and the inference side's.
  using Columns = std::vector<std::vector<std::size_t>>;
  EXPECT_EQ(columns_of({head_on(weights, 0), head_on(weights, 1), head_on(body_weights(2), 2),
                        head_on(weights, 3, "body/conv"), learning}),
            (Columns{{0, 1, 2, 2}, {0, 1, 2, 2}, {0, 1, 3, 3}, {0, 1, 4, 4}, {0, 1}}));
}

TEST(Trunk, LeavesEachTrialTheBitsThatItHasAlone) {
  const Weights weights = body_weights();
  std::vector<Trial> trials = {head_on(weights, 0),
                               head_on(weights, 1),
                               head_on(body_weights(2), 2),
                               head_on(weights, 3, "body/conv"),
                               {.model = small_model, .epochs = 2}};
  for (const data::Source& source :
       {banded(150), data::transform(banded(150), {data::RandomFlip()})}) {
    const Results together = fit(trials, source, {.validation = 0.2, .workers = 3});
    EXPECT_GT(together[0].metrics.at("validation_accuracy"), 0.9);
    for (std::size_t i = 0; i < trials.size(); ++i) {
      const Results alone = fit({trials[i]}, source, {.validation = 0.2, .workers = 1});
      EXPECT_TRUE(same_bits(alone[0].model().weights(), together[i].model().weights())) << i;
    }
    const auto memory = [&](std::size_t trial) {
      return together[trial].model().state().weights().at("body/deep/weight").bytes();
    };
    EXPECT_EQ(memory(0), memory(1));
  }
}

TEST(Trunk, TrainsAsATrialDoesThatRunsItItself) {
  const Trial trial = head_on(body_weights(), 1);
  const Model shared = fit({trial}, banded(60))[0].model();
  const Model own = fit({trial}, banded(60), {.session_creator = new_session()})[0].model();
  EXPECT_TRUE(close(numbers(shared.weights().at("head/weight")),
                    numbers(own.weights().at("head/weight")), 1e-4));
}

TEST(Trunk, KeepsWhatMixesRowsWithinItsTrial) {
  const Weights weights(NamedTensors{{"fixed/weight", random_floats({36, 4}, 1)}},
                        {.ignore = {"head"}});
  const std::vector<std::function<Value(const Value&)>> mixers = {
      [](const Value& x) { return x - mean(x, {0}); },
      [](const Value& x) { return x + slice(x, 0, 0, 1); },
      [](const Value& x) { return concat({slice(x, 0, 1), slice(x, 0, 0, 1)}, 0); },
      [](const Value& x) { return softmax(x, 0); },
      [](const Value& x) { return x * expand_dims(softmax(sum(x, {1})), 1); },
      [](const Value& x) { return matmul(matmul(x, x, {.transpose_b = true}), x); },
      [](const Value& x) { return cumsum(x, 0); },
      [](const Value& x) { return flip(x, {0}); },
      [](const Value& x) { return sort(x, 0); },
      [](const Value& x) { return x * Size(x, 0); },
      [](const Value& x) {
        return x * sum(broadcast_to(max(x, {1}, true), {Size(x, 0), Size(x, 0)}), {1}, true);
      },
      [](const Value& x) { return x / element_count(x); }};
  for (const auto& mix : mixers) {
    const auto model = [&](const Scope& scope, const Value& x) {
      const Value fixed = nn::dense(scope / "fixed", flatten(x), {.units = 4, .bias = false});
      return nn::dense(scope / "head", mix(fixed), {.units = 3});
    };
    const Trial trial{.model = model, .batch_size = 10, .start_from = weights, .freeze = {"fixed"}};
    EXPECT_TRUE(same_bits(
        fit({trial}, banded(30))[0].model().weights(),
        fit({trial}, banded(30), {.session_creator = new_session()})[0].model().weights()));
  }
}

TEST(Trunk, KeepsFeaturesAcrossEpochsUnlessSamplesVary) {
  const std::vector<Trial> trials = {head_on(body_weights(), 0)};
  const auto readings = [&](const auto& derive) {
    const auto counted = std::make_shared<Counted>(banded(400));
    EXPECT_EQ(fit(trials, derive(data::Source(counted)), {.workers = 1})[0].status, Status::done);
    return counted->readings.load();
  };
  EXPECT_EQ(readings(std::identity()), 400);
  EXPECT_GE(readings([](const auto& all) { return data::transform(all, {data::RandomFlip()}); }),
            1200);
  EXPECT_GE(readings([](const auto& all) { return all.map(std::identity()); }), 1200);
}

TEST(Trunk, KeepsNoMoreFeaturesThanItsBytesHold) {
  const Graph graph;
  const Node* feature = edge_of(graph.input("x", DType::f32, {kAny, 25})).node;
  const TrainingData first({banded(3), {}});
  const TrainingData second({banded(3), {}});
  FeatureStore store(1050);
  const std::array<std::byte, 100> row{};
  const auto kept = [&](const TrainingData& data) {
    const std::shared_ptr<FeatureCache> cache = store.caches(data, {feature}, 7).at(0);
    int count = 0;
    for (int sample = 0; sample < 7; ++sample) {
      cache->keep(sample, row.data());
      count += cache->find(sample) != nullptr ? 1 : 0;
    }
    return count;
  };
  EXPECT_EQ(kept(first), 7);
  EXPECT_EQ(kept(second), 3);
  EXPECT_EQ(kept(first), 7);
}

TEST(Trunk, IsLeftOutOfCheckpointsAndResumesToTheSameBits) {
  const Folder folder;
  std::vector<Trial> trials = {head_on(body_weights(), 0)};
  const Model unbroken = fit(trials, banded(50))[0].model();
  trials[0].epochs = 1;
  fit(trials, banded(50), {.out = folder / "run"});
  const NamedTensors saved = read_weights(folder / "run/trials/0000/checkpoint.safetensors");
  EXPECT_TRUE(saved.contains("variables/head/weight"));
  EXPECT_FALSE(saved.contains("variables/body/conv/weight"));

  trials[0].epochs = 3;
  const FitOptions resuming{.out = folder / "run", .resume = true};
  EXPECT_ERROR(ArgumentError, fit({head_on(body_weights(2), 0)}, banded(50), resuming), "resume");
  EXPECT_TRUE(
      same_bits(fit(trials, banded(50), resuming)[0].model().weights(), unbroken.weights()));
  EXPECT_TRUE(same_bits(load(folder / "run").weights(), unbroken.weights()));
}

TEST(LearningRateScale, TrainsWhatItPicksAsThatRateWould) {
  const std::vector<nn::Optimizer> optimizers = {nn::Sgd{0.08, 0.9}, nn::Adam{0.08},
                                                 nn::AdamW{0.08}, nn::RmsProp{0.08}};
  for (const nn::Optimizer& optimizer : optimizers) {
    const auto after_a_step = [&](double factor, const std::map<std::string, double>& scales) {
      Trial trial{.model = small_model, .optimizer = optimizer, .learning_rate_scale = scales};
      std::visit([&](auto& kind) { kind.learning_rate *= factor; }, trial.optimizer);
      return fit({trial}, banded(20))[0].model().weights();
    };
    const NamedTensors scaled = after_a_step(1, {{"hidden", 0.25}, {"hidden/bias", 0}});
    EXPECT_EQ(numbers(scaled.at("hidden/weight")),
              numbers(after_a_step(0.25, {}).at("hidden/weight")));
    EXPECT_EQ(numbers(scaled.at("hidden/bias")), numbers(after_a_step(0, {}).at("hidden/bias")));
    EXPECT_EQ(numbers(scaled.at("out/weight")), numbers(after_a_step(1, {}).at("out/weight")));
    EXPECT_ERROR(ArgumentError, after_a_step(1, {{"hiden", 1}}), "the nearest are hidden");
    EXPECT_ERROR(ArgumentError, after_a_step(1, {{"hidden", -1}}), "learning_rate_scale of hidden");
  }
}

}  // namespace
}  // namespace covey::test
