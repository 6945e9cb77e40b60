#include "report/influence.h"

#include <gtest/gtest.h>

namespace covey::test {
namespace {

/// A row that is done, with a number for each key.
reporting::Row scored(double score, const std::map<std::string, double>& numbers) {
  reporting::Row row{.status = "done", .scores = {{"loss", score}}};
  for (const auto& [key, number] : numbers) row.settings[key] = {std::to_string(number), number};
  return row;
}

TEST(Influence, IsTheShareOfThePlacesVarianceBeyondChance) {
  reporting::Run run{.metric = "loss", .setting_keys = {"b", "a", "same"}};
  for (const double a : {0, 1}) {
    for (const double b : {0, 1, 2})
      run.rows.push_back(scored(1e9 * a + b, {{"a", a}, {"b", b}, {"same", 1}}));
  }
  run.rows.push_back({.status = "unfinished"});
  const auto found = reporting::influences_in(run);
  ASSERT_EQ(found.size(), 2U);
  // Places 1 to 6 have a variance of 3.5, and those of each value of a have 1.
  EXPECT_EQ(found[0].key, "a");
  EXPECT_NEAR(found[0].share, 1 - 1 / 3.5, 1e-12);
  EXPECT_EQ(found[1].share, 0);
}

TEST(Influence, FindsAnOptimumWithinARangeAndNothingInTies) {
  reporting::Run run{.metric = "loss", .setting_keys = {"noise", "rate"}};
  for (int place = 0; place < 64; ++place) {
    run.rows.push_back(
        scored(place, {{"rate", place % 2 == 0 ? place : -place}, {"noise", place * 27 % 64}}));
  }
  const auto found = reporting::influences_in(run);
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].key, "rate");
  EXPECT_GT(found[0].share, 0.9);
  EXPECT_LT(found[1].share, 0.1);
  for (reporting::Row& row : run.rows) row.scores["loss"] = 1;
  EXPECT_TRUE(reporting::influences_in(run).empty());
}

}  // namespace
}  // namespace covey::test
