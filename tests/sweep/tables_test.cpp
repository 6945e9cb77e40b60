// Training on tables: splits, targets in their own units, and new rows.

#include <set>

#include "data/sample_reader.h"
#include "support/samples.h"

namespace covey::test {
namespace {

using Strings = std::vector<std::string>;

ModelFunction linear_model(std::int64_t units) {
  return [=](const Scope& scope, const Value& x) { return nn::dense(scope, x, {.units = units}); };
}

/// 200 houses, whose price is 1,000 for each unit of area, and 50,000 more by the sea.
std::vector<data::Column> houses() {
  const Numbers area = numbers(random_floats({200}, 1, 50, 150));
  Strings place;
  Strings street;
  Strings sold;
  Strings kind;
  Numbers price;
  for (int i = 0; i < 200; ++i) {
    place.emplace_back(i % 3 == 0 ? "sea" : "town");
    street.push_back("street " + std::to_string(i % 20));
    sold.push_back(std::to_string(2020 - i % 10) + "-01-01");
    price.push_back(1000 * area[i] + (i % 3 == 0 ? 50'000 : 0));
    kind.emplace_back(area[i] > 125 ? "big" : "small");
  }
  return {{"area", area}, {"place", place}, {"street", street},
          {"sold", sold}, {"price", price}, {"kind", kind}};
}

std::set<std::int64_t> rows_modulo(const data::Source& source, int modulus) {
  std::set<std::int64_t> found;
  for (std::int64_t i = 0; i < source.size(); ++i)
    found.insert(source.reader().number_of(i) % modulus);
  return found;
}

TEST(TableSplit, ByGroupKeepsGroupsWholeAndByTimeHoldsOutTheLatest) {
  const data::Split groups =
      data::split(data::from_columns(houses(), {.target = {"price"}, .group = "street"}), 0.25);
  EXPECT_EQ(rows_modulo(groups.validation, 20).size(), 5U);
  EXPECT_EQ(rows_modulo(groups.train, 20).size(), 15U);
  const data::Source dated = data::from_columns(houses(), {.target = {"price"}, .time = "sold"});
  EXPECT_EQ(rows_modulo(data::split(dated, 0.22).validation, 10), (std::set<std::int64_t>{0, 1}));
  EXPECT_EQ(data::split(dated, 0.22).validation.size(), 40);
  EXPECT_ERROR(ArgumentError, data::split(dated, 0.2, {data::SplitMethod::group}),
               "a split by group needs a table, with a column named as group");
}

TEST(TableSplit, CodesBothPartsByTheTrainingRowsAloneAlsoThroughAMap) {
  const data::Source table = data::from_columns(
      {{"a", Numbers{1, 3, 101}}, {"t", Numbers{5, 6, 9}}}, {.ignore = {"t"}, .time = "t"});
  for (const data::Source& source :
       {table, table.cache(), table.map([](const NamedTensors& sample) { return sample; })}) {
    const data::Split parts = data::split(source, 0.33);
    EXPECT_EQ(numbers(parts.train.read(0, 2).at("x")), (Numbers{-1, 1}));
    EXPECT_EQ(parts.validation.read(0, 1).at("x").item(), 99);
  }
}

TEST(TableTraining, PredictsAndScoresInTheTargetsUnitsFromRawColumns) {
  Strings notes;
  const Results results =
      fit({{.model = linear_model(1), .optimizer = nn::Sgd{0.1}, .epochs = 40}},
          data::from_columns(houses(), {.target = {"price"}, .ignore = {"street", "sold", "kind"}}),
          {.validation = 0.2, .on_note = [&](const std::string& note) { notes.push_back(note); }});
  EXPECT_LT(results[0].metrics.at("validation_rmse"), 100);
  EXPECT_NEAR(*results.baseline(), 37'000, 6'000);  // The deviation of the prices.
  EXPECT_EQ(notes.at(0), "the columns, 160 samples for training:");

  const Model model = Model::from_bytes(results[0].model().to_bytes());
  const data::Source raw = data::from_columns(
      {{" Place", Strings{"sea", "town"}}, {"other", Numbers{0, 0}}, {"AREA", Numbers{100, 60}}});
  EXPECT_TRUE(close(numbers(model.predict(raw).at("y")), {150'000, 60'000}, 0.005));
  EXPECT_ERROR(DataError, model.predict(data::from_columns({{"area", Numbers{1}}})), "place");
  EXPECT_ERROR(DataError, model.evaluate(raw), "needs the column \"price\"");
}

TEST(TableTraining, ScoresThePositiveClassAndRefusesALossForNumbersOnClasses) {
  const auto table = [](const std::string& positive) {
    return data::from_columns(
        houses(), {.target = {"kind"}, .positive_class = positive, .ignore = {"street", "price"}});
  };
  const auto always_small = [](const Scope& scope, const Value& x) {
    return nn::dense(scope, x,
                     {.units = 2,
                      .weight_initializer = nn::zeros(),
                      .bias_initializer = nn::constant(floats({2}, {0, 1}))});
  };
  const Trial trial{.model = always_small, .optimizer = nn::Sgd{0}, .metrics = {"f1"}};
  const double share = fit({trial}, table(""))[0].metrics.at("train_accuracy");
  EXPECT_NEAR(fit({trial}, table(""))[0].metrics.at("train_f1"), 2 * share / (1 + share), 1e-9);
  const Results big = fit({trial}, table("big"), {.validation = 0.5});
  EXPECT_EQ(big[0].metrics.at("validation_f1"), 0);
  EXPECT_EQ(big[0].model().classes(), (Strings{"big", "small"}));
  EXPECT_ERROR(ArgumentError, table("huge"), "the classes are \"big\" and \"small\"");
  EXPECT_ERROR(ArgumentError,
               fit({{.model = linear_model(1), .loss = nn::SquaredError{}}}, table("")),
               "its targets are classes");
}

}  // namespace
}  // namespace covey::test
