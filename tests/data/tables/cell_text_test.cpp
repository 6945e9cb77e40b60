#include "data/tables/cell_text.h"

#include <bit>
#include <random>

#include "data/tables/plain_number.h"

#include <gtest/gtest.h>

#include <ctime>
#include <random>

namespace covey::test {
namespace {

constexpr std::nullopt_t kNone = std::nullopt;

struct Case {
  const char* text;
  std::optional<double> first;
  std::optional<double> second;
};

void expect_readings(data::Readings (*read)(std::string_view), const std::vector<Case>& cases) {
  for (const Case& one : cases) {
    EXPECT_EQ(read(one.text).first, one.first) << one.text;
    EXPECT_EQ(read(one.text).second, one.second) << one.text;
  }
}

TEST(ShortNumbers, AreThoseOfTheStandardLibrary) {
  std::mt19937 random(1);
  int taken = 0;
  for (int round = 0; round < 200'000; ++round) {
    std::string text(random() % 18, '0');
    for (char& letter : text) letter = static_cast<char>('0' + random() % 10);
    for (const char mark : {'.', "-/:e .\xB1"[random() % 7]}) {
      if (!text.empty() && (mark == '.' || random() % 4 == 0)) text[random() % text.size()] = mark;
    }
    const double value = data::parse_short(text).value;
    if (std::isnan(value)) continue;
    ++taken;
    ASSERT_EQ(std::bit_cast<std::uint64_t>(value),
              std::bit_cast<std::uint64_t>(data::parse_plain(text)))
        << text;
  }
  EXPECT_GT(taken, 50'000);
}

TEST(CellText, NumbersAreReadWithEitherDecimalMark) {
  expect_readings(data::read_number, {{"12", 12, 12},
                                      {"+1e3", 1000, 1000},
                                      {"-.5", -0.5, kNone},
                                      {"1,5", kNone, 1.5},
                                      {"1.234", 1.234, 1234},
                                      {"-1,234", -1234, -1.234},
                                      {"0,234", kNone, 0.234},
                                      {"1234.567", 1234.567, kNone},
                                      {"1,234.5", 1234.5, kNone},
                                      {"1.234.567", kNone, 1234567},
                                      {"1 234,5", kNone, 1234.5},
                                      {"1'234.5", 1234.5, kNone},
                                      {"−2", -2, -2},
                                      {"($1.50)", -1.5, kNone},
                                      {"1,50 €", kNone, 1.5},
                                      {"2.5-", -2.5, kNone},
                                      {"25%", 0.25, 0.25},
                                      {"1,5E+03", kNone, 1500}});
  for (const char* word : {"", "-", "1,23,4", "1.2.3", "--1", "3+", "0x10", "1 2", "12 kg", "e5"})
    EXPECT_FALSE(data::read_number(word).any()) << word;
}

TEST(CellText, DatesCountDaysFrom1970) {
  expect_readings(data::read_date, {{"1970-01-02", 1, 1},
                                    {"1969-12-31T12:00", -0.5, -0.5},
                                    {"1970-01-01 12:00:00.000+06:00", 0.25, 0.25},
                                    {"2000-01-01T00:00:00Z", 10957, 10957},
                                    {"1970-02", 31, 31},
                                    {"01.02.1970", 31, 31},
                                    {"1/2/1970", 31, 1},
                                    {"1/31/1970 6:00 PM", kNone, 30.75},
                                    {"Feb 1, 1970", 31, 31},
                                    {"1-February-1970", 31, 31},
                                    {"Feb 1970", 31, 31},
                                    {"1/2/70", 31, 1},
                                    {"1/1/00", 10957, 10957},
                                    {"1/1/1970  6:00:00 AM", 0.25, 0.25}});
  for (const char* bad : {"2023-02-29", "2024-13-01", "2024-01-01T25:00"}) {
    EXPECT_FALSE(data::read_date(bad).any()) << bad;
    EXPECT_TRUE(data::looks_like_date(bad)) << bad;
  }
  for (const char* word : {"1.2.10", "10.0.0.1", "May", "555-12-3456", "2019-20"})
    EXPECT_FALSE(data::looks_like_date(word)) << word;
}

TEST(CellText, DatesAreReadByAFormatAndClocksAsHours) {
  EXPECT_EQ(data::read_date("19700201", "%Y%m%d"), 31);
  EXPECT_EQ(data::read_date("Fri 2 Jan 70, 6h +0600", "%a %d %b %y, %Hh %z"), 1);
  EXPECT_NEAR(*data::read_date("00:00:08.64 1970", "%T.%f %Y"), 1e-4, 1e-12);
  for (const char* bad : {"19700230", "19700201x", "1970"})
    EXPECT_EQ(data::read_date(bad, "%Y%m%d"), kNone) << bad;
  EXPECT_EQ(data::read_clock("14:30"), 14.5);
  EXPECT_EQ(data::read_clock("12:45:00 am"), 0.75);
  for (const char* bad : {"1:2", "3:60", "14:30 pm", "1:00x"})
    EXPECT_EQ(data::read_clock(bad), kNone) << bad;
}

TEST(CellText, RandomTimesThatTheCLibraryWritesAreReadBack) {
  std::mt19937 random(0);
  for (int round = 0; round < 2000; ++round) {
    const std::time_t seconds = static_cast<std::time_t>(random()) * 2 - 4'000'000'000;
    std::tm parts{};
    std::string text(32, '\0');
    text.resize(std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &parts)));
    const double days = data::read_date(text).first.value();
    ASSERT_NEAR(days * 86400, static_cast<double>(seconds), 1e-4) << text;
    ASSERT_EQ(data::describe_date(days), text.substr(0, 10));
  }
}

}  // namespace
}  // namespace covey::test
