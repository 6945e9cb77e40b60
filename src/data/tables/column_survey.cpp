#include "data/tables/column_survey.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "covey/error.h"
#include "data/tables/cell_text.h"

namespace covey::data {
namespace {

using Decimal = Rows::Decimal;

constexpr std::int64_t kMostLabels = 20;
constexpr std::int64_t kShortestRun = 5;
constexpr std::int64_t kFewestUniqueWords = 10;
constexpr std::int64_t kMostWordsCompared = 10000;

/// Counts the cells that only one of two conventions can read.
struct Votes {
  std::int64_t first = 0;
  std::int64_t second = 0;

  void add(const Readings& readings) {
    first += readings.first && !readings.second ? 1 : 0;
    second += readings.second && !readings.first ? 1 : 0;
  }
};

/// What a column's numbers are like under one decimal mark, as long as they are whole.
class WholeNumbers {
 public:
  void add(std::optional<double> number) {
    if (!number || !are_whole_) return;
    are_whole_ = std::abs(*number) < 1e15 && *number == std::floor(*number);
    if (!are_whole_) return;
    const auto value = static_cast<std::int64_t>(*number);
    lowest_ = std::min(lowest_, value);
    highest_ = std::max(highest_, value);
    ++count_;
    squares_ += square(value);
    if (std::ssize(distinct_) <= kMostLabels && std::ranges::count(distinct_, value) == 0)
      distinct_.push_back(value);
  }

  /// In a table too short for labels to repeat, they still count up from about 0.
  bool are_labels() const {
    const std::int64_t distinct = std::ssize(distinct_);
    const bool count_up =
        lowest_ >= -1 && highest_ <= distinct && (distinct < count_ || count_ < 3);
    return are_whole_ && distinct <= kMostLabels && (2 * distinct <= count_ || count_up);
  }

  /// The sum of squares tells that in any order, without keeping the numbers.
  bool are_running() const {
    if (!are_whole_ || count_ < kShortestRun || highest_ - lowest_ + 1 != count_ ||
        std::ssize(distinct_) < std::min(count_, kMostLabels)) {
      return false;
    }
    std::uint64_t expected = 0;
    for (std::int64_t value = lowest_; value <= highest_; ++value) expected += square(value);
    return squares_ == expected;
  }

 private:
  static std::uint64_t square(std::uint64_t value) { return value * value; }

  bool are_whole_ = true;
  std::int64_t count_ = 0;
  std::int64_t lowest_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t highest_ = std::numeric_limits<std::int64_t>::min();
  std::uint64_t squares_ = 0;
  std::vector<std::int64_t> distinct_;
};

struct Tally {
  ColumnSurvey survey;
  Votes marks;
  Votes orders;
  WholeNumbers with_point;
  WholeNumbers with_comma;
  std::int64_t words = 0;
  std::int64_t words_with_units = 0;
  bool has_fraction_with_unit = false;
  std::unordered_set<std::size_t> word_hashes;

  void add(std::string_view text) {
    if (is_missing_number(text)) return;
    ++survey.filled;
    if (const Readings number = read_number(text); number.any()) {
      ++survey.numbers;
      marks.add(number);
      with_point.add(number.first);
      with_comma.add(number.second);
    } else if (looks_like_date(text)) {
      ++survey.dates;
      orders.add(read_date(text));
    } else if (read_boolean(text)) {
      ++survey.booleans;
    } else if (words < kMostWordsCompared) {
      ++words;
      word_hashes.insert(std::hash<std::string>()(normalized(text)));
      const std::optional<double> measure = number_before_unit(text);
      words_with_units += measure ? 1 : 0;
      has_fraction_with_unit |= measure && *measure != std::floor(*measure);
    }
  }
};

/// A column's own cells decide, and failing that those of the other columns if they all agree.
Decimal choose_decimal(Decimal given, const Votes& own, const Votes& all) {
  if (given == Decimal::point || given == Decimal::comma) return given;
  // Among commas as delimiters, "1,5" is too little to turn another cell's 1.234 into 1234.
  const Decimal comma = given == Decimal::unknown ? Decimal::comma : Decimal::likely_comma;
  if (own.first + own.second > 0) return own.first >= own.second ? Decimal::point : comma;
  if ((all.first > 0) != (all.second > 0)) return all.first > 0 ? Decimal::point : comma;
  return given;
}

DateOrder choose_order(const Votes& own) {
  if ((own.first > 0) == (own.second > 0)) return DateOrder::unknown;
  return own.first > 0 ? DateOrder::day_first : DateOrder::month_first;
}

ColumnSurvey conclude(const Tally& tally, Decimal given, const Votes& all_marks) {
  ColumnSurvey survey = tally.survey;
  const Decimal decimal = choose_decimal(given, tally.marks, all_marks);
  survey.notation = {decimal, choose_order(tally.orders)};
  const bool has_comma = decimal == Decimal::comma || decimal == Decimal::likely_comma;
  const WholeNumbers& whole = has_comma ? tally.with_comma : tally.with_point;
  survey.has_labels = whole.are_labels();
  // A few such as "36 months" and "60 months" do well as categories.
  survey.has_measurements =
      2 * tally.words_with_units > tally.words &&
      2 * tally.words > std::min(survey.filled, kMostWordsCompared) &&
      (tally.has_fraction_with_unit || std::ssize(tally.word_hashes) > kMostLabels);
  survey.is_running_number = survey.is_numeric() && whole.are_running();
  survey.has_unique_words =
      tally.words >= kFewestUniqueWords && 10 * std::ssize(tally.word_hashes) >= 9 * tally.words;
  return survey;
}

}  // namespace

std::vector<ColumnSurvey> survey_columns(const Rows& rows, Decimal decimal) {
  std::vector<Tally> tallies(rows.description().columns.size());
  std::vector<std::string> cells;
  for (std::int64_t row = 0; row < rows.description().count; ++row) {
    cells.resize(tallies.size());
    try {
      rows.read(row, cells);
    } catch (const DataError&) {
      continue;  // Whoever needs this row will get the error.
    }
    for (std::size_t column = 0; column < tallies.size(); ++column)
      tallies[column].add(trimmed(cells[column]));
  }
  Votes all_marks;
  for (const Tally& tally : tallies) {
    if (!tally.survey.is_numeric()) continue;
    all_marks.first += tally.marks.first;
    all_marks.second += tally.marks.second;
  }
  std::vector<ColumnSurvey> surveys;
  surveys.reserve(tallies.size());
  for (const Tally& tally : tallies) surveys.push_back(conclude(tally, decimal, all_marks));
  return surveys;
}

}  // namespace covey::data
