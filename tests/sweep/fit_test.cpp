#include <algorithm>
#include <atomic>
#include <cmath>

#include "data/sample_reader.h"
#include "support/samples.h"

namespace covey::test {
namespace {

ModelFunction linear(std::int64_t units) {
  return [=](const Scope& scope, const Value& x) {
    return nn::dense(scope / "out", flatten(x), {.units = units});
  };
}

/// A trial whose loss for a sample is its "x" less one weight, which starts at 0.
Trial offset_trial(double learning_rate) {
  return {.optimizer = nn::Sgd{learning_rate},
          .batch_size = 2,
          .objective = [](const Scope& scope, const NamedValues& inputs) {
            const Value output = inputs.at("x") - scope.variable("offset", {}, nn::zeros());
            return Objective{{{"rest", output}}, mean(abs(output))};
          }};
}

data::Source source_of(const Numbers& x) {
  return data::from_arrays({{"x", floats({std::ssize(x)}, x)}});
}

TEST(Fit, LearnsAndRanksTrialsOnValidationData) {
  const Results results = fit({{.model = small_model, .optimizer = nn::Adam{0}, .epochs = 4},
                               {.model = small_model, .optimizer = nn::Adam{0.01}, .epochs = 4}},
                              banded(300), {.validation = 0.2});
  EXPECT_EQ(results.metric(), "validation_accuracy");
  EXPECT_EQ(results.ranking(), (std::vector<std::size_t>{1, 0}));
  EXPECT_GT(results.best().metrics.at("validation_accuracy"), 0.95);
  EXPECT_NEAR(results.baseline().value_or(0), 1.0 / 3, 1e-9);
  EXPECT_EQ(results[1].history.back().steps, 4 * 8);
  EXPECT_TRUE(contains(to_string(results),
                       "rank  trial  learning_rate  validation_accuracy  validation_loss  "
                       "best_epoch\n1     0001   0.01"));
}

TEST(Fit, GivesATrialTheSameBitsAloneOrTogetherOnAnyNumberOfWorkers) {
  // Large enough that steps are shared among workers and that the feed's window wraps.
  const data::Source source = banded(401, 24);
  const std::vector<Trial> trials = {
      {.model = convolutional_model, .batch_size = 64, .epochs = 2, .seed = 1},
      {.model = small_model,
       .optimizer = nn::RmsProp{},
       .batch_size = 100,
       .epochs = 45,
       .clip_norm = 1},
      {.model = small_model, .batch_size = 7, .seed = 2, .schedule = nn::CosineSchedule{}}};
  const Results together = fit(trials, source, {.validation = 0.2, .workers = 2});
  const Results crowded = fit(trials, source, {.validation = 0.2, .workers = 5});
  for (std::size_t i = 0; i < trials.size(); ++i) {
    EXPECT_TRUE(same_bits(crowded[i].model().weights(), together[i].model().weights()));
    for (const int workers : {1, 5}) {
      const Results alone = fit({trials[i]}, source, {.validation = 0.2, .workers = workers});
      EXPECT_TRUE(same_bits(alone[0].model().weights(), together[i].model().weights()));
      EXPECT_EQ(alone[0].history.back().metrics, together[i].history.back().metrics);
    }
  }
}

TEST(Fit, WeighsAShortLastBatchByItsRows) {
  const data::Source source = source_of({1, 2, 6});
  const Results results = fit({offset_trial(0)}, source, {.validation = source, .shuffle = false});
  EXPECT_EQ(results[0].metrics, (Metrics{{"train_loss", 3}, {"validation_loss", 3}}));
  EXPECT_EQ(results[0].model().evaluate(source, {.batch_size = 2}).at("loss"), 3);
}

TEST(Fit, TrainsOnTheShortLastBatch) {
  EXPECT_EQ(
      fit({offset_trial(0.25)}, source_of({1, 2, 6}))[0].model().weights().at("offset").item(),
      0.5);
}

TEST(Fit, ALastBatchOfOneRowDoesNotBreakBatchNorm) {
  const auto model = [](const Scope& scope, const Value& x) {
    return linear(3)(scope, nn::batch_norm(scope / "norm", flatten(x)));
  };
  const Results results =
      fit({{.model = model, .optimizer = nn::Adam{0.01}, .batch_size = 16, .epochs = 5}},
          banded(161), {.validation = banded(30)});
  EXPECT_EQ(results[0].history.back().steps, 55);
  EXPECT_GT(results[0].history.back().metrics.at("validation_accuracy"), 0.95);
}

TEST(Fit, KeepsTheBestEpochsWeights) {
  Trial trial = offset_trial(1);
  trial.epochs = 5;
  const Results results = fit({trial}, source_of({10}), {.validation = source_of({2})});
  EXPECT_EQ(results[0].best_epoch, 2);
  EXPECT_EQ(results[0].history.size(), 5U);
  EXPECT_EQ(results[0].model().weights().at("offset").item(), 2);
}

TEST(Fit, OfEpochsWithEqualScoresKeepsThatWithTheLowestLoss) {
  const TrialResult result =
      fit({{.model = small_model, .optimizer = nn::Adam{0.01}, .epochs = 12}}, banded(300),
          {.validation = 0.1})[0];
  const auto loss_of = [](const Epoch& epoch) { return epoch.metrics.at("validation_loss"); };
  ASSERT_EQ(result.history[5].metrics.at("validation_accuracy"), 1);
  EXPECT_EQ(result.best_epoch, std::ranges::min(result.history, {}, loss_of).epoch);
  EXPECT_GT(result.best_epoch, 6);
}

TEST(Fit, AFailureStaysWithItsTrial) {
  const Trial good{.model = small_model};
  const auto throwing = [](const Scope&, const Value&) -> Value {
    throw std::logic_error("my own");
  };
  const Results results =
      fit({{.model = small_model, .optimizer = nn::Sgd{1e30}},
           {.model = throwing},
           {.model = linear(1 << 30)},
           {.model = small_model, .optimizer = nn::Sgd{1e39}, .batch_size = 1000},
           good},
          banded(100));
  EXPECT_ERROR(DivergenceError, results[0].model(), "the loss is NaN at step");
  EXPECT_ERROR(std::logic_error, results[1].model(), "my own");
  EXPECT_ERROR(MemoryLimitError, results[2].model(), "out/weight");
  EXPECT_ERROR(DivergenceError, results[3].model(), "hidden/weight is no longer finite");
  EXPECT_EQ(results[0].status, Status::failed);
  EXPECT_TRUE(
      same_bits(results.best().model().weights(), fit({good}, banded(100))[0].model().weights()));
  EXPECT_ERROR(std::logic_error, fit({{.model = throwing}}, banded(100)), "my own");
}

TEST(Fit, TakesSeveralInputsAndOutputsAndALossOfTheCallersOwn) {
  const Tensor a = random_floats({64, 1}, 1);
  const Tensor b = random_floats({64, 1}, 2);
  const auto objective = [](const Scope& scope, const NamedValues& in) {
    const Value both = concat({in.at("a"), in.at("b")}, 1);
    const Value total = nn::dense(scope / "total", both, {.units = 1});
    const Value order = nn::dense(scope / "order", both, {.units = 2});
    const Value labels = cast(squeeze(in.at("a") > in.at("b"), 1), DType::i32);
    return Objective{
        {{"total", total}, {"order", argmax(order)}},
        nn::squared_error(total, in.at("a") + in.at("b")) + nn::cross_entropy(order, labels),
        {{"error", nn::mae(total, in.at("a") + in.at("b"))}}};
  };
  const Results results =
      fit({{.optimizer = nn::Adam{0.05}, .batch_size = 8, .epochs = 30, .objective = objective}},
          data::from_arrays({{"a", a}, {"b", b}}), {.metric = "error"});
  const NamedTensors found =
      Model::from_bytes(results[0].model().to_bytes())
          .predict({{"a", floats({1, 1}, {0.5})}, {"b", floats({1, 1}, {-0.25})}});
  EXPECT_NEAR(found.at("total").item(), 0.25, 1e-3);
  EXPECT_EQ(found.at("order").item(), 1);
}

TEST(Fit, ChoosesTheLossAndTheMetricByTheTargets) {
  const Tensor x = random_floats({10, 2}, 1);
  const Results regression = fit(
      {{.model = linear(1)}}, data::from_arrays(x, floats({10}, {1, 1, 1, 1, 1, 5, 5, 5, 5, 5})));
  EXPECT_EQ(regression.metric(), "train_rmse");
  EXPECT_NEAR(regression.baseline().value_or(0), 2, 1e-6);

  const data::Source rare = data::from_arrays(x, Tensor({10}, {0, 0, 0, 0, 0, 0, 0, 0, 0, 1}));
  const Results binary =
      fit({{.model = linear(1), .loss = nn::BinaryCrossEntropy{}, .metrics = {"roc_auc"}}}, rare);
  EXPECT_EQ(binary.metric(), "train_balanced_accuracy");
  EXPECT_EQ(binary.baseline(), 0.5);
  EXPECT_TRUE(binary[0].metrics.contains("train_roc_auc"));
  EXPECT_EQ(binary[0].model().predict(x).shape(), (Shape{10, 2}));
  EXPECT_EQ(
      fit({{.model = linear(1), .loss = nn::LossFunction([](auto a, auto) { return mean(a); })}},
          rare)
          .metric(),
      "train_loss");
}

TEST(Fit, ExplainsDataThatDoesNotFitTheModel) {
  EXPECT_ERROR(DataError, fit({{.model = linear(2)}}, banded(9)),
               "sample 2 has the label 2, but the model's classes are 0 to 1");
  EXPECT_ERROR(ShapeError, fit({{.model = linear(1)}}, banded(9)), "use binary_cross_entropy");
  EXPECT_ERROR(ArgumentError, fit({{.model = linear(3), .metrics = {"acuracy"}}}, banded(9)),
               "did you mean \"accuracy\"?");
  EXPECT_ERROR(ArgumentError, fit({{.model = linear(3)}}, banded(9), {.metric = "rmse"}),
               "is for numbers");
  EXPECT_ERROR(DataError, fit({{.model = linear(3)}}, banded(9), {.validation = banded(9, 7)}),
               "the validation samples are x u8 [7, 7, 1]");
  EXPECT_ERROR(DataError,
               fit({{.model = linear(1)}},
                   data::from_arrays(floats({2, 1}, {1, std::nan("")}), floats({2}, {1, 2}))),
               "\"x\" holds nan in sample 1");
  EXPECT_ERROR(ArgumentError, fit({{.model = linear(3), .batch_size = 0}}, banded(9)),
               "batch_size is 0");
  EXPECT_ERROR(ArgumentError, fit({}, banded(9)), "from 1 to 100000 trials");
}

TEST(Fit, TakesEightBitFlagsAsLabelsAndChecksThemAgainstTheLoss) {
  const Tensor x = random_floats({3, 2}, 1);
  const Tensor flags({3, 2}, {1, 0, 1, 1, 0, 1});
  const Trial trial{.model = linear(2), .loss = nn::BinaryCrossEntropy{}};
  const Model model = fit({trial}, data::from_arrays(x, flags))[0].model();
  const data::Source as_bytes = data::from_arrays(x, flags.to(DType::u8));
  EXPECT_TRUE(same_bits(fit({trial}, as_bytes)[0].model().weights(), model.weights()));
  EXPECT_ERROR(DataError, fit({{.model = linear(2)}}, as_bytes), "sample 1 add up to 2");
  EXPECT_ERROR(DataError, model.evaluate(data::from_arrays(x, x)), "needs targets from 0 to 1");
  EXPECT_ERROR(DataError,
               model.predict(data::from_arrays({{"x", floats({1, 2}, {0, std::nan("")})}})),
               "holds nan in sample 0");
}

/// Counts its reads, and fails from the `failing`th on.
class CountingReader : public detail::SampleReader {
 public:
  explicit CountingReader(int failing)
      : SampleReader({"counted", {"test"}, 50}), failing_(failing) {}

  void read(const data::Visit&, std::span<std::byte* const> destinations) const override {
    if (++reads_ >= failing_) throw DataError("unreadable");
    *reinterpret_cast<float*>(destinations[0]) = 1;
  }
  int reads() const { return reads_; }

 private:
  data::Schema make_schema() const override { return {{{"x", DType::f32, {}}}}; }

  int failing_;
  mutable std::atomic<int> reads_ = 0;
};

std::vector<Trial> offset_trials(int count, std::int64_t epochs) {
  std::vector<Trial> trials(count, offset_trial(0.1));
  for (int i = 0; i < count; ++i) {
    trials[i].batch_size = i + 1;
    trials[i].epochs = epochs;
  }
  return trials;
}

TEST(Fit, ReadsEachSampleOnceAnEpochForAllTrials) {
  const auto reader = std::make_shared<CountingReader>(1000);
  EXPECT_EQ(fit(offset_trials(16, 3), data::Source(reader))[15].status, Status::done);
  EXPECT_EQ(reader->reads(), 150);
}

TEST(Fit, AFailedReadEndsTheTrialsThatGetThatFar) {
  std::vector<Trial> trials = offset_trials(2, 3);
  trials[0].epochs = 2;
  const Results results =
      fit(trials, data::Source(std::make_shared<CountingReader>(120)), {.workers = 1});
  EXPECT_EQ(results[0].status, Status::done);
  EXPECT_EQ(results[1].error, "unreadable");
}

TEST(Fit, TrialsThatDoNotFitInMemoryTogetherTakeTurns) {
  std::vector<int> ended_at;
  const auto reader = std::make_shared<CountingReader>(1000);
  Trial trial = offset_trial(0.1);
  trial.objective = [](const Scope& scope, const NamedValues& inputs) {
    return Objective{
        {}, mean(inputs.at("x")) * mean(scope.variable("megabyte", {250'000}, nn::ones()))};
  };
  const auto note = [&](const TrialResult& result) {
    ended_at.push_back(result.status == Status::done ? reader->reads() : 0);
  };
  fit(std::vector(4, trial), data::Source(reader),
      {.workers = 1, .memory_limit = 5'500'000, .on_result = note});
  EXPECT_EQ(ended_at, (std::vector{50, 50, 100, 100}));
}

TEST(Fit, StopsWhenAskedOrWhenACallbackThrows) {
  const std::vector<Trial> endless = offset_trials(3, 10'000'000);
  std::stop_source stop;
  const Results results =
      fit(endless, source_of({1, 2}),
          {.stop = stop.get_token(), .on_result = [&](auto&) { stop.request_stop(); }});
  EXPECT_EQ(results[0].status, Status::unfinished);
  EXPECT_ERROR(Error, results.best(), "no trial is done");
  EXPECT_ERROR(
      Error, fit(endless, source_of({1, 2}), {.on_progress = [](auto&) { throw Error("enough"); }}),
      "enough");
}

TEST(Fit, ReportsProgressToTheEnd) {
  Progress last;
  fit(offset_trials(3, 2), source_of({1, 2, 3}),
      {.on_progress = [&](const Progress& progress) { last = progress; }});
  EXPECT_EQ(last.samples, 18);
  EXPECT_TRUE(contains(to_string(last), "100%  3/3 done"));
}

}  // namespace
}  // namespace covey::test
