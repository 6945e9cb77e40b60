#include <algorithm>
#include <set>

#include "base/fail.h"
#include "data/sample_reader.h"
#include "support/samples.h"

namespace covey::test {
namespace {

std::set<std::int64_t> rows_of(const data::Source& part) {
  std::set<std::int64_t> rows;
  for (std::int64_t index = 0; index < part.size(); ++index)
    rows.insert(part.reader().number_of(index));
  return rows;
}

/// Row i is of the patient i % 7, on the day i / 4, and the last row is alone in its class.
data::Source visits(const Folder& folder, data::OpenOptions options) {
  std::string table = "patient,day,dose,result\n";
  for (int row = 0; row < 48; ++row) {
    const char* usual = row % 4 == 0 ? "bad" : "good";
    table += fmt::format("p{},{},{}.5,{}\n", row % 7, row / 4, row, row == 47 ? "odd" : usual);
  }
  options.target = {"result"};
  return data::open(folder.write("visits.csv", table), options);
}

TEST(Folds, HoldEachSampleOutOnceWithEachClassInProportion) {
  const data::Source source = banded(100);
  std::multiset<std::int64_t> held_out;
  for (int index = 0; index < 4; ++index) {
    const auto [train, validation] = data::fold(source, index, 4, {.seed = 3});
    const Numbers labels = numbers(validation.read(0, validation.size()).at("y"));
    EXPECT_EQ(labels.size(), 25U);
    for (const double label : {0, 1, 2}) EXPECT_NEAR(std::ranges::count(labels, label), 8.5, 0.5);
    std::set<std::int64_t> all = rows_of(train);
    for (const std::int64_t row : rows_of(validation)) {
      held_out.insert(row);
      EXPECT_TRUE(all.insert(row).second);
    }
    EXPECT_EQ(all.size(), 100U);
  }
  EXPECT_EQ(std::set(held_out.begin(), held_out.end()).size(), 100U);
  EXPECT_ERROR(ArgumentError, data::fold(source, 4, 4), "the fold's index");
}

TEST(Folds, KeepGroupsWhole) {
  const Folder folder;
  const data::Source source = visits(folder, {.group = "patient"});
  const std::int64_t first = source.reader().number_of(0);
  std::size_t patients_held_out = 0;
  for (int index = 0; index < 3; ++index) {
    const auto [train, validation] = data::fold(source, index, 3);
    std::set<std::int64_t> patients;
    for (const std::int64_t row : rows_of(validation)) patients.insert((row - first) % 7);
    for (const std::int64_t row : rows_of(train))
      EXPECT_FALSE(patients.contains((row - first) % 7));
    patients_held_out += patients.size();
  }
  EXPECT_EQ(patients_held_out, 7U);
  EXPECT_ERROR(ArgumentError, data::fold(source, 0, 8), "7 groups are too few");
}

TEST(Folds, AlwaysTrainOnASampleThatIsAloneInItsClass) {
  const Folder folder;
  const data::Source source = visits(folder, {});
  for (int index = 0; index < 3; ++index)
    EXPECT_EQ(data::fold(source, index, 3).train.classes().size(), 3U);
}

TEST(Folds, ByTimeTrainOnlyOnThePast) {
  const Folder folder;
  const data::Source source = visits(folder, {.time = "day"});
  for (int index = 0; index < 3; ++index) {
    const auto [train, validation] = data::fold(source, index, 3);
    EXPECT_EQ(train.size(), 12 * (index + 1));
    EXPECT_EQ(validation.size(), 12);
    EXPECT_EQ(*rows_of(train).rbegin() + 1, *rows_of(validation).begin());
  }
  EXPECT_EQ(data::fold(source, 0, 11).train.size(), 4);
  EXPECT_ERROR(ArgumentError, data::fold(source, 0, 12), "12 times are too few");
}

}  // namespace
}  // namespace covey::test
