#include <algorithm>
#include <cmath>
#include <set>

#include "config/candidates.h"
#include "support/command.h"

namespace covey::test {
namespace {

using search::Choice;

TEST(Search, AGridHasEachCombinationOnce) {
  const auto all = search::grid({{"a", {1, 2.0, 1.0}}, {"b", {"x", "y", "x"}}});
  EXPECT_EQ(all, (std::vector<Settings>{{{"a", 1}, {"b", "x"}},
                                        {{"a", 1}, {"b", "y"}},
                                        {{"a", 2.0}, {"b", "x"}},
                                        {{"a", 2.0}, {"b", "y"}}}));
  EXPECT_ERROR(ArgumentError, search::grid({{"a", {}}}), "\"a\" has no values");
}

TEST(Search, DrawsFollowTheirDistributions) {
  const auto all = search::random({{"flat", search::Uniform{-1, 3}},
                                   {"rate", search::LogUniform{1e-4, 1}},
                                   {"size", search::Integer{-1, 2}},
                                   {"kind", Choice{"a", "b", "c", "d"}}},
                                  4000);
  std::map<std::string, int> counts;
  for (const Settings& each : all) {
    ++counts[fmt::format("flat {}", std::floor(std::get<double>(each.at("flat"))))];
    ++counts[fmt::format("rate {}", std::floor(std::log10(std::get<double>(each.at("rate")))))];
    ++counts[fmt::format("size {}", std::get<std::int64_t>(each.at("size")))];
    ++counts[std::get<std::string>(each.at("kind"))];
  }
  EXPECT_EQ(counts.size(), 16U);
  for (const auto& [quarter, count] : counts) EXPECT_NEAR(count, 1000, 110) << quarter;
}

TEST(Search, ASmallSpaceIsUsedUpWithoutDuplicates) {
  const auto all =
      search::random({{"a", search::Integer{1, 50}}, {"b", Choice{true, false}}}, 1000, 7);
  EXPECT_EQ(all.size(), 100U);
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), 100U);
}

TEST(Search, RefusesEmptyRanges) {
  EXPECT_ERROR(ArgumentError, search::random({{"a", search::LogUniform{0, 1}}}, 1), "low of \"a\"");
  EXPECT_ERROR(ArgumentError, search::random({{"a", search::Integer{2, 1}}}, 1), "above its high");
  EXPECT_ERROR(ArgumentError, search::random({}, 0), "trials");
}

class ConfigSearch : public CommandTest {
 protected:
  std::vector<TrialRequest> read(const std::vector<std::string>& assignments = {}) const {
    const config::SweepConfig sweep =
        config::read_sweep(config::config_in_file(folder / "sweep.toml", assignments));
    return list_trials(config::open_candidates(sweep), sweep.options, nullptr).requests;
  }
};

TEST_F(ConfigSearch, DrawsAnyKeyAsTheLibraryDoesAndCrossesItWithTheGrid) {
  edit_config("\"train.learning_rate\" = [3e-4, 1e-3]\n", "");
  folder.write("sweep.toml", text_of("sweep.toml") + R"([sweep.random]
train.learning_rate = { type = "log_uniform", low = 1e-4, high = 0.1 }
train.optimizer.type = ["adam", "sgd"]
"train.epochs" = { type = "integer", low = 1, high = 9 }
)");
  EXPECT_ERROR(ArgumentError, read(), "needs sweep.trials");
  const auto trials = read({"sweep.trials=7"});
  const auto draws = search::random({{"train.learning_rate", search::LogUniform{1e-4, 0.1}},
                                     {"train.optimizer.type", Choice{"adam", "sgd"}},
                                     {"train.epochs", search::Integer{1, 9}}},
                                    4, 1);
  ASSERT_EQ(trials.size(), 7U);
  for (std::size_t index = 0; index < trials.size(); ++index) {
    Settings expected = draws[index / 2];
    expected["model.layers.hidden.units"] = index % 2 == 0 ? 128 : 256;
    EXPECT_EQ(trials[index].trial.settings, expected);
    EXPECT_EQ(Setting(trials[index].trial.epochs), expected.at("train.epochs"));
  }
  EXPECT_NE(read({"sweep.trials=1", "sweep.seed=2"})[0].trial.settings, trials[0].trial.settings);
}

TEST_F(ConfigSearch, SettingsThatMeanTheSameAreOneTrial) {
  EXPECT_EQ(read({"sweep.grid.train.learning_rate=[1, 1.0, 10e-1]",
                  "sweep.grid.train.optimizer=['adam', {type='adam', beta1=0.9}, 'sgd']"})
                .size(),
            4U);
}

TEST_F(ConfigSearch, MistakesNameTheirKey) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> mistakes = {
      {{"sweep.random.seed={type='normal', low=0, high=1}", "sweep.trials=2"}, "unknown type"},
      {{"sweep.random.seed={type='integer', low=0}", "sweep.trials=2"}, "\"high\" is missing"},
      {{"sweep.random.seed=3"}, "must be a list"},
      {{"sweep.halving=3"}, "must be true, or"},
      {{"sweep.halving.factor=1"}, "factor in sweep.halving"},
      {{"sweep.folds=1"}, "folds in [sweep]"},
      {{"sweep.folds=200"}, "too few for 200 folds"},
      {{"sweep.folds=2", "data.validation=data.npz"}, "folds take the place of validation"},
      {{"sweep.repeats=2", "sweep.grid.seed=[1, 2]"}, "cannot be swept too"},
      {{"sweep.repeats=50000"}, "over the limit of 100,000"},
      {{"sweep.time_limit=3 weeks"}, "unknown unit"},
      {{"sweep.goal=max"}, "unknown goal"},
      {{"sweep.trails=2"}, "did you mean \"trials\""},
      {{"data.test=none.npz"}, "none.npz"}};
  for (const auto& mistake : mistakes) EXPECT_ERROR(Error, read(mistake.first), mistake.second);
}

TEST_F(ConfigSearch, RepeatsAndFoldsOfATableAreEachCodedAnewAndAveraged) {
  std::string table = "size,colour,price\n";
  for (int row = 0; row < 60; ++row)
    table += fmt::format("{}.5,{},{}.25\n", row, row == 7 ? "rare" : "red", 1000 + 3 * row);
  folder.write("houses.csv", table);
  folder.write("houses.toml", R"(
data = { train = "houses.csv", test = "houses.csv", target = "price", validation = 0.2 }
model.layers = [{ type = "dense", units = "outputs" }]
train = { epochs = 30, batch_size = 8 }
sweep = { folds = 3, repeats = 2, grid = { "train.learning_rate" = [1e-4, 0.05] } })");
  EXPECT_TRUE(
      contains(covey("train houses.toml --out run"), "the average of run/trials/0006-0011"));
  const formats::Json summary = json_of("run/results.json");
  EXPECT_EQ(summary["trials"][10]["repeat"], 1);
  EXPECT_EQ(summary["trials"][10]["fold"], 1);
  EXPECT_NE(json_of("run/trials/0006/model.json")["preparation"],
            json_of("run/trials/0007/model.json")["preparation"]);

  const data::Source houses = data::open(folder / "houses.csv");
  Numbers mean(60);
  for (const std::string id : summary["winner"]) {
    const Numbers own = numbers(load(folder / "run/trials" / id).predict(houses).at("y"));
    for (int row = 0; row < 60; ++row) mean[row] += own[row] / 6;
  }
  covey("predict run houses.csv --out p.npy");
  EXPECT_TRUE(close(numbers(data::open(folder / "p.npy").read(0, 60).at("x")), mean));
  double squares = 0;
  for (int row = 0; row < 60; ++row) squares += std::pow(mean[row] - 1000.25 - 3 * row, 2);
  EXPECT_NEAR(summary["test"]["test_rmse"], std::sqrt(squares / 60), 1e-3);

  covey("train run/trials/0010/config.toml --out alone");
  EXPECT_EQ(text_of("alone/trials/0000/weights.safetensors"),
            text_of("run/trials/0010/weights.safetensors"));
}

TEST_F(ConfigSearch, SweptFilesMayMoveAndSweptTargetsAreNotAveraged) {
  std::string table = "a,b,c\n";
  for (int row = 0; row < 20; ++row) table += fmt::format("{0}.5,{1}.5,{0}00.5\n", row, row % 7);
  folder.write("one.csv", table);
  folder.write("moved.csv", table);
  folder.write("two.toml", R"(
model.layers = [{ type = "dense", units = 1 }]
data = {}
sweep.grid = { "data.train" = ["one.csv"], "data.target" = ["c", "b"] })");
  covey("train two.toml --out run");
  covey("train two.toml --out run --resume --set 'sweep.grid.data.train=[\"moved.csv\"]'");
  EXPECT_LT(json_of("run/results.json")["baseline"], 3);
  EXPECT_ERROR(ArgumentError, load_ensemble(folder / "run", 2), "of the targets b and of c");
}

TEST_F(ConfigSearch, ABareMetricIsOfTrainingIfAnySettingLacksValidation) {
  for (const std::string shares : {"[0.2, 0]", "[0, 0.2]"}) {
    const Results results = train(folder / "sweep.toml", folder / shares,
                                  {.set = {"sweep.grid={}", "sweep.grid.data.validation=" + shares,
                                           "sweep.metric=accuracy"}});
    EXPECT_EQ(results.metric(), "train_accuracy");
  }
}

TEST_F(ConfigSearch, TheCommandAveragesTheBestTrials) {
  covey("train sweep.toml --out run --quiet --set train.epochs=1");
  const formats::Json ranking = json_of("run/results.json")["ranking"];
  const Tensor x = banded_images(121, 12).at("x");
  Numbers mean = numbers(load(folder / "run/trials" / ranking[0].get<std::string>()).predict(x));
  const Numbers second =
      numbers(load(folder / "run/trials" / ranking[1].get<std::string>()).predict(x));
  std::ranges::transform(mean, second, mean.begin(),
                         [](double a, double b) { return (a + b) / 2; });
  covey("predict run data.npz --ensemble 2 --out p.npy");
  EXPECT_TRUE(close(numbers(data::open(folder / "p.npy").read(0, 121).at("x")), mean));
  EXPECT_TRUE(contains(shell("covey predict run data.npz --ensemble 5").err, "than the 4 trials"));
  EXPECT_EQ(shell("covey predict run/trials/0000 data.npz --ensemble 2").status, 2);
}

}  // namespace
}  // namespace covey::test
