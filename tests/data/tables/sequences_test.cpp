#include <algorithm>
#include <cmath>
#include <set>

#include "data/sequences.h"
#include "data/tables/cell_text.h"
#include "data/tables/time_step.h"
#include "support/samples.h"

namespace covey::test {
namespace {

using Cells = std::vector<std::string>;

/// Two shops on the days 0 to 29, latest first. Sales are 100 × the shop + the day.
std::vector<data::Column> shop_columns() {
  Cells shops;
  Numbers days;
  Numbers sales;
  for (int i = 59; i >= 0; --i) {
    const int day = i / 2;
    shops.emplace_back(i % 2 == 0 ? "a" : "b");
    days.push_back(day);
    sales.push_back(100 * (i % 2) + day);
  }
  return {{"shop", shops}, {"day", days}, {"sales", sales}};
}

data::Source shop_windows(const data::Window& window) {
  return data::from_columns(
      shop_columns(), {.target = {"sales"}, .group = "shop", .time = "day", .window = window});
}

/// Each window's inputs, in the targets' units again, and then its targets.
std::vector<Numbers> sales_in(const data::Source& windows) {
  const data::Preprocessing& preprocessing = data::preprocessing_of(windows);
  std::vector<Numbers> all;
  for (std::int64_t i = 0; i < windows.size(); ++i) {
    const NamedTensors sample = windows.read(i, 1);
    Numbers& own = all.emplace_back();
    for (const double x : numbers(sample.at("x")))
      own.push_back(
          std::round(x * preprocessing.target_deviations[0] + preprocessing.target_means[0]));
    std::ranges::copy(numbers(sample.at("y")), std::back_inserter(own));
  }
  return all;
}

std::set<double> days_in(const data::Source& windows) {
  std::set<double> days;
  for (const Numbers& window : sales_in(windows)) {
    for (const double sales : window) days.insert(std::fmod(sales, 100));
  }
  return days;
}

TEST(Windows, FollowTimeWithinEachGroupAndEndAtItsLatestRow) {
  const data::Source windows = shop_windows({3, 2, 20});
  EXPECT_EQ(windows.fields()[0].shape, (Shape{3, 1}));
  EXPECT_EQ(sales_in(windows), (std::vector<Numbers>{{105, 106, 107, 108, 109},
                                                     {125, 126, 127, 128, 129},
                                                     {5, 6, 7, 8, 9},
                                                     {25, 26, 27, 28, 29}}));
}

TEST(Windows, NeverCrossASplitAndAreCodedByTrainingAlone) {
  const data::Source windows = shop_windows({3, 2});
  for (const data::Split& parts :
       {data::split(windows, 0.25), data::fold(windows, 0, 2), data::fold(windows, 1, 2)}) {
    const double last = *days_in(parts.train).rbegin();
    EXPECT_EQ(last + 1, *days_in(parts.validation).begin());
    EXPECT_DOUBLE_EQ(data::preprocessing_of(parts.validation).target_means[0], 50 + last / 2);
  }
  EXPECT_ERROR(ArgumentError, data::split(windows, 0.2, {data::SplitMethod::random}),
               "windows overlap");
  EXPECT_ERROR(ArgumentError, data::split(shop_windows({25, 1}), 0.2),
               "ends before validation starts");
}

TEST(Windows, RefuseWhatIsNoSeries) {
  data::OpenOptions options{.target = {"sales"}, .time = "day", .window = data::Window{3}};
  EXPECT_ERROR(DataError, data::from_columns(shop_columns(), options),
               "row 59: it has the same \"day\" as the columns: row 58");
  EXPECT_ERROR(DataError, shop_windows({30, 1}), "takes 31 rows, but the longest series has 30");
  EXPECT_ERROR(ArgumentError, shop_windows({0}), "length");
}

TEST(Windows, OverAnEmptyTargetAreAnErrorOrAreSkipped) {
  const std::vector<data::Column> columns = {{"y", Cells{"1", "2", "3", "", "5", "6", "7", ""}}};
  data::OpenOptions options{.target = {"y"}, .window = data::Window{2}};
  EXPECT_ERROR(DataError, data::from_columns(columns, options).fields(),
               "row 3: the target \"y\" is empty");
  options.on_error = data::OnError::skip;
  EXPECT_EQ(sales_in(data::from_columns(columns, options)),
            (std::vector<Numbers>{{1, 2, 3}, {5, 6, 7}}));
}

TEST(Windows, SlideOverAnArray) {
  const data::Source windows = data::sliding_windows(floats({8}, {0, 1, 2, 3, 4, 5, 6, 7}), {2, 1});
  EXPECT_EQ(numbers(windows.read(4, 2).at("x")), (Numbers{4, 5, 5, 6}));
  const auto [train, validation] = data::split(windows, 0.3);
  EXPECT_EQ(numbers(train.read(0, train.size()).at("y")), (Numbers{2, 3}));
  EXPECT_EQ(numbers(validation.read(0, 2).at("y")), (Numbers{6, 7}));
}

TEST(TimeSteps, GoOnByTheCalendar) {
  const auto next = [](const Cells& dates) {
    std::vector<std::pair<double, double>> neighbours;
    for (std::size_t i = 1; i < dates.size(); ++i)
      neighbours.emplace_back(*data::read_date(dates[i - 1]).first,
                              *data::read_date(dates[i]).first);
    const data::TimeStep step = data::usual_step(neighbours, true);
    return step.spell(step.after(neighbours.back().second, 1));
  };
  EXPECT_EQ(next({"2024-02-27", "2024-02-28"}), "2024-02-29");
  EXPECT_EQ(next({"2023-11-01", "2023-12-01", "2024-01-01", "2024-02-01"}), "2024-03-01");
  EXPECT_EQ(next({"2023-03-31", "2023-06-30", "2023-09-30"}), "2023-12-31");
  EXPECT_EQ(next({"2022-01-01", "2023-01-01", "2024-01-01"}), "2025-01-01");
  EXPECT_EQ(
      next({"2024-01-05", "2024-01-08", "2024-01-09", "2024-01-10", "2024-01-11", "2024-01-12"}),
      "2024-01-15");
  EXPECT_EQ(next({"2024-12-31T23:30:00", "2024-12-31T23:45:00"}), "2025-01-01T00:00:00");
}

TEST(Texts, TakeTheirVocabularyFromTheTrainingSplit) {
  const std::vector<data::Column> columns = {{"note", Cells{"Red fox. Red!", "", "blue fox", "NA"}},
                                             {"day", Numbers{1, 2, 3, 4}},
                                             {"kind", Cells{"a", "b", "a", "b"}}};
  const auto [train, validation] = data::split(
      data::from_columns(columns, {.target = {"kind"}, .time = "day", .text = {"note"}}), 0.5);
  EXPECT_EQ(train.vocabulary().words(),
            (Cells{"<PAD>", "red", "fox", ".", "!", "<S>", "</S>", "<UNK>"}));
  EXPECT_EQ(data::describe_fields(train.fields()), "features f32 [1], x i32 [?], y i32 []");
  EXPECT_EQ(data::lengths_of(train), (data::Indices{5, 0}));
  EXPECT_EQ(numbers(validation.read(0, 1).at("x")), (Numbers{7, 2, 0, 0, 0, 0, 0, 0}));
}

TEST(Texts, KeepTheirFirstWordsAndNameBytesThatAreNotUtf8) {
  EXPECT_EQ(data::from_texts({"a b c"}, {}, {.max_length = 2}).vocabulary().word_to_id("c"), 5);
  EXPECT_ERROR(DataError, data::from_texts({"fine", "b\xFF"}).fields(),
               "text 1: the text is not UTF-8: its byte 1 is 0xFF");
  const Folder folder;
  const auto path = folder.write("t.csv", "note,kind\nfine,a\ncaf\xE9,b\n");
  EXPECT_ERROR(DataError, data::open(path, {.text = {"note"}}).fields(),
               "t.csv:3: this line is not UTF-8, for it has the byte 0xE9");
  EXPECT_EQ(data::open(path, {.encoding = "windows-1252", .text = {"note"}})
                .vocabulary()
                .word_to_id("café"),
            2);
}

TEST(Sequences, AreBatchedByLengthInFewShapesAndEachOnce) {
  const auto get = [](std::int64_t index) {
    return NamedTensors{{"x", Tensor({index * 37 % 100}, std::vector<int>(index * 37 % 100, 1))},
                        {"y", Tensor::scalar(index)}};
  };
  const data::Source source =
      data::from_function(403, get, {{"x", DType::i32, {kAny}}, {"y", DType::i32, {}}});
  const data::Iterator batches = source.batch(8, {.shuffle = true, .by_length = true});
  std::set<std::int64_t> widths;
  std::multiset<double> seen;
  std::int64_t cells = 0;
  while (const auto batch = batches.next()) {
    widths.insert(batch->at("x").shape()[1]);
    cells += batch->at("x").size();
    for (const double index : numbers(batch->at("y"))) seen.insert(index);
  }
  EXPECT_EQ(widths, (std::set<std::int64_t>{8, 16, 24, 32, 48, 64, 96, 128}));
  EXPECT_EQ(seen.size(), 403);
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), 403);
  EXPECT_LT(cells, 403 * 65);  // The mean length is 50.
}

}  // namespace
}  // namespace covey::test
