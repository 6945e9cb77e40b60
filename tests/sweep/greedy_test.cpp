#include "covey/covey.h"
#include "support/command.h"
#include "support/expect.h"
#include "support/samples.h"

namespace covey::test {
namespace {

/// Its target is 0 throughout.
data::Source zeros() {
  return data::from_arrays(random_floats({40, 2}, 0), Tensor(DType::f32, {40, 1}));
}

Trial always(double output) {
  return {.model = [output](const Scope& scope, const Value& x) {
    return 0 * nn::dense(scope / "out", x, {.units = 1}) + output;
  }};
}

TEST(Greedy, FindsTheSharesAtWhichErrorsCancelAndLeavesOutWhatDoesNotHelp) {
  const Folder folder;
  const Results results = fit({always(3), always(50), always(-1)}, zeros(),
                              {.folds = 2, .out = folder / "run", .ensemble = Ensemble::greedy});
  Numbers shares;
  for (const Group& group : results.groups()) shares.push_back(group.share);
  EXPECT_TRUE(close(shares, {0.75, 0.25, 0}));
  EXPECT_NEAR(results.mix_scores().at("validation_rmse"), 0, 1e-6);
  EXPECT_TRUE(close(numbers(results.held_out().at("prediction")), Numbers(40)));
  const Model stored = Model::from_bytes(load(folder / "run").to_bytes());
  EXPECT_TRUE(close(numbers(stored.predict(random_floats({1, 2}, 1))), {0}));
}

TEST(Greedy, IsRefusedBeforeTrainingWithoutHeldOutSamples) {
  EXPECT_ERROR(ArgumentError, fit({always(1)}, zeros(), {.ensemble = Ensemble::greedy}),
               "needs folds or validation");
}

TEST(Mix, NeedsAPositiveShareForEachModel) {
  const Model model = fit({always(1)}, zeros()).model();
  EXPECT_ERROR(ArgumentError, Model::mix({model, model}, {1}), "as many shares");
  EXPECT_ERROR(ArgumentError, Model::mix({model, model}, {1, 0}), "a share");
}

TEST(TrainTable, LearnsFromEmbeddedCategoriesAndWeightsAndExplainsItself) {
  std::vector<std::string> shops;
  Numbers sales;
  const Numbers noise = numbers(random_floats({420}, 0));
  for (const double each : noise) {
    sales.push_back(static_cast<double>(shops.size() % 70 % 3) + each / 2);
    shops.push_back("shop " + std::to_string(shops.size() % 70));
  }
  const std::vector<data::Column> columns = {{"shop", shops},
                                             {"rain", numbers(random_floats({420}, 1))},
                                             {"trust", numbers(random_floats({420}, 2, 1, 2))},
                                             {"sales", sales}};
  const Results results =
      train_table(data::Frame{columns}, {"sales"}, std::nullopt,
                  {.set = {"sweep.folds=3", "train.epochs=10", "data.weight=trust"}});
  EXPECT_GT(results.mix_scores().at("validation_r2"), 0.6);
  const Importance importance = results.model().explain(data::from_columns(columns));
  ASSERT_EQ(importance.columns.size(), 2);
  EXPECT_EQ(importance.columns[0].first, "shop");
  EXPECT_GT(importance.columns[0].second, 10 * importance.columns[1].second);
}

using Portfolio = CommandTest;

TEST_F(Portfolio, IsCrossedWithTheGridAndShownByName) {
  const std::string portfolio =
      R"(--set 'sweep.portfolio=[{ name = "short", train.epochs = 1 }, { name = "long", "train.epochs" = 2 }]')";
  EXPECT_TRUE(contains(covey("train sweep.toml --out run " + portfolio), "long"));
  const formats::Json trials = json_of("run/results.json").at("trials");
  ASSERT_EQ(trials.size(), 8);
  EXPECT_EQ(trials[3].at("epochs"), 1);
  EXPECT_EQ(trials[4].at("epochs"), 2);
  EXPECT_EQ(trials[4].at("settings").at("name"), "long");
  EXPECT_FALSE(trials[4].at("settings").contains("train.epochs"));
}

TEST_F(Portfolio, CannotBeMixedIfItsSettingsHoldOutOtherSamples) {
  const Outcome outcome = shell(
      "covey train sweep.toml --out run --set sweep.ensemble=greedy --set 'sweep.portfolio=[{ "
      "data.seed = 1 }, { data.seed = 2 }]'");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_TRUE(contains(outcome.err, "validated on different samples"));
}

}  // namespace
}  // namespace covey::test
