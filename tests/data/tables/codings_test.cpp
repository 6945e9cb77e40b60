#include <cmath>

#include "covey/table.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "formats/json.h"
#include "support/expect.h"
#include "support/records.h"

namespace covey::test {
namespace {

using Texts = std::vector<std::string>;

data::Source one_column(Numbers values, const data::OpenOptions& options) {
  return data::from_columns({{"a", std::move(values)}}, options);
}

TEST(Codings, GiveTheirNumbersSideBySideWithTheMedianForAnEmptyCell) {
  const data::Source table =
      one_column({0, 10, NAN, 40},
                 {.numbers = {data::RankedNumbers(), data::BinnedNumbers{2}}, .flag_empty = true});
  const double third = std::sqrt(12.0) / 3;
  EXPECT_TRUE(close(all_of(table, "x"),
                    {-third, -0.5, -0.5, 0, 0, 0.5, -0.5, 0, 0, 0.5, -0.5, 1, third, 0.5, 0.5, 0}));
}

TEST(Codings, KeepNewValuesInBoundsHoweverFarOutTheyAre) {
  const data::Source train =
      one_column({0, 0.5, 2}, {.numbers = {data::ClippedNumbers(), data::BinnedNumbers{1}}});
  const data::Source fresh =
      data::prepared(one_column({-1e38, 1.5e38}, {}), data::preprocessing_of(train));
  EXPECT_TRUE(close(all_of(fresh, "x"), {-3, -0.5, 3, 0.5}));
}

TEST(Codings, GiveZeroForAColumnThatNeverVaries) {
  EXPECT_EQ(
      all_of(one_column({7, 7}, {.numbers = {data::RankedNumbers(), data::BinnedNumbers()}}), "x"),
      Numbers(2));
}

TEST(Codings, GiveEachEmbeddedColumnIdsOfItsOwnAndOneForRareValues) {
  const data::Source table = data::from_columns(
      {{"a", Texts{"p", "q", "p", "q", "r"}}, {"b", Texts{"u", "u", "v", "w", "u"}}},
      {.embed_above = 2});
  EXPECT_EQ(table.category_count(), 5);
  EXPECT_EQ(all_of(table, "categories"), (Numbers{0, 3, 1, 3, 0, 4, 1, 4, 2, 3}));
  EXPECT_EQ(all_of(table, "x"), (Numbers{0, 0, 0, 0, 0, 1, 0, 1, 1, 0}));
}

TEST(Codings, ComeBackFromJsonAndAreRefusedIfDamaged) {
  const data::Source table =
      one_column({1, 5, NAN, 2}, {.numbers = {data::RankedNumbers()}, .flag_empty = true});
  const auto coding = data::preprocessing_of(table).find<data::TableCoding>();
  formats::Json json = data::table_coding_to_json(*coding);
  EXPECT_TRUE(data::table_coding_from_json(json) == *coding);
  json["features"][0]["parts"][0]["levels"].erase(0);
  EXPECT_ERROR(DataError, data::table_coding_from_json(json), "impossible coding");
}

TEST(Codings, RefuseWeightsThatAreNegativeEmptyOrAllZero) {
  const auto open = [](const Numbers& weights) {
    data::from_columns({{"a", Numbers{1, 5}}, {"y", Numbers{0.5, 2}}, {"w", weights}},
                       {.target = {"y"}, .weight = "w"})
        .fields();
  };
  EXPECT_ERROR(DataError, open({1, -1}), R"(row 1: "-1" in column "w" is not a weight)");
  EXPECT_ERROR(DataError, open({NAN, 1}), R"(row 0: the weight "w" is empty)");
  EXPECT_ERROR(DataError, open({0, 0}), "zero in all rows");
}

TEST(GiveAways, AreFoundInNumbersCategoriesAndEmptyCellsButNotInASortedTable) {
  Numbers y;
  Numbers honest;
  Numbers refund;
  Numbers amount;
  Texts outcome;
  Texts unrelated;
  for (const double noise : numbers(random_floats({400}, 0))) {
    const bool is_late = y.size() >= 300;
    unrelated.emplace_back(y.size() % 2 == 0 ? "even" : "odd");
    y.push_back(is_late ? 1 : 0);
    honest.push_back(y.back() + noise);
    amount.push_back(3 * y.back() + noise);
    refund.push_back(is_late ? noise : NAN);
    outcome.emplace_back(is_late ? "left" : "stayed");
  }
  const Texts warnings = data::from_columns({{"honest", honest},
                                             {"unrelated", unrelated},
                                             {"amount", amount},
                                             {"refund", refund},
                                             {"outcome", outcome},
                                             {"y", y}},
                                            {.target = {"y"}})
                             .warnings();
  ASSERT_EQ(warnings.size(), 3);
  EXPECT_TRUE(contains(warnings[0], R"("amount" gives the target "y" away)"));
  EXPECT_TRUE(contains(warnings[1], "refund"));
  EXPECT_TRUE(contains(warnings[2], "outcome"));
}

}  // namespace
}  // namespace covey::test
