#include <algorithm>
#include <atomic>
#include <cmath>

#include "support/samples.h"

namespace covey::test {
namespace {

ModelFunction linear(std::int64_t units) {
  return [=](const Scope& scope, const Value& x) {
    return nn::dense(scope / "out", flatten(x), {.units = units});
  };
}

Results two_of(Trial trial, const data::Source& source) {
  return fit({std::move(trial)}, source, {.repeats = 2});
}

Numbers mean_prediction(const Results& results, const Tensor& x) {
  Numbers mean = numbers(results[0].model().predict(x));
  const Numbers second = numbers(results[1].model().predict(x));
  for (std::size_t i = 0; i < mean.size(); ++i) mean[i] = (mean[i] + second[i]) / 2;
  return mean;
}

TEST(Average, ReadsItsInputOnceForAllAndSurvivesSaving) {
  const NamedTensors arrays = banded_images(300);
  const Results results = two_of({.model = convolutional_model}, data::from_arrays(arrays));
  const Folder folder;
  results.model().save(folder.path());
  const Model model = load(folder.path());
  EXPECT_TRUE(
      close(numbers(model.predict(arrays.at("x"))), mean_prediction(results, arrays.at("x"))));
  EXPECT_EQ(model.weights().size(), 2 * results[0].model().weights().size());

  std::atomic<int> reads = 0;
  const data::Source counted = data::from_function(300, [&](std::int64_t index) {
    ++reads;
    return NamedTensors{{"x", arrays.at("x").rows(index, 1).reshape({6, 6})}};
  });
  reads = 0;
  EXPECT_TRUE(
      close(numbers(model.predict(counted).at("y")), mean_prediction(results, arrays.at("x"))));
  EXPECT_EQ(reads, 300);
}

TEST(Average, IsScoredOnItsMeanProbabilities) {
  const Tensor x = random_floats({40, 3}, 1, -3, 3);
  for (const std::int64_t units : {1, 2}) {
    Numbers flags;
    for (const double number : numbers(random_floats({40, units}, 2)))
      flags.push_back(number > 0 ? 1 : 0);
    const data::Source source = data::from_arrays(x, floats({40, units}, flags));
    const Results results =
        two_of({.model = linear(units), .loss = nn::BinaryCrossEntropy{}}, source);
    const Numbers mean = mean_prediction(results, x);
    double loss = 0;
    for (std::size_t i = 0; i < flags.size(); ++i) {
      const double positive = mean[units == 1 ? (2 * i) + 1 : i];
      loss -= std::log(flags[i] == 1 ? positive : 1 - positive) / static_cast<double>(flags.size());
    }
    EXPECT_NEAR(results.model().evaluate(source).at("loss"), loss, 1e-5);
  }
}

TEST(Average, GivesTheMeanScoreWhereAMetricDoesNotComeFromTheOutputs) {
  const auto objective = [](const Scope& scope, const NamedValues& inputs) {
    const Value logits = small_model(scope, inputs.at("x"));
    const Value probabilities = softmax(logits);
    return Objective{{{"p", probabilities}},
                     nn::cross_entropy(logits, inputs.at("y")),
                     {{"accuracy", nn::accuracy(probabilities, inputs.at("y"))}}};
  };
  const Results results = two_of({.objective = objective}, banded(90));
  const Metrics scores = results.model().evaluate(banded(90));
  EXPECT_DOUBLE_EQ(scores.at("loss"), (results[0].model().evaluate(banded(90)).at("loss") +
                                       results[1].model().evaluate(banded(90)).at("loss")) /
                                          2);
  const NamedTensors arrays = banded(90).read(0, 90);
  const Numbers mean = mean_prediction(results, arrays.at("x"));
  double hits = 0;
  for (std::ptrdiff_t row = 0; row < 90; ++row) {
    const auto first = mean.begin() + (3 * row);
    hits += std::max_element(first, first + 3) - first == arrays.at("y").values<int>()[row] ? 1 : 0;
  }
  EXPECT_DOUBLE_EQ(scores.at("accuracy"), hits / 90);
}

TEST(Average, RefusesModelsThatDoNotGoTogether) {
  const Results results = fit({{.model = linear(3)}, {.model = linear(4)}}, banded(30));
  EXPECT_ERROR(ShapeError, results.ensemble(2), "cannot be averaged");
  EXPECT_ERROR(ArgumentError, results.ensemble(3), "more than the 2 trials");
  EXPECT_ERROR(ArgumentError, Model::average({}), "one model or more");
  const Model twice = Model::average({results[0].model(), results[0].model()});
  EXPECT_ERROR(ArgumentError, twice.end_with("out"), "cannot be cut");
}

}  // namespace
}  // namespace covey::test
