#include "data/tables/column_survey.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "base/fail.h"
#include "base/wording.h"
#include "data/location.h"
#include "data/tables/plain_columns.h"

namespace covey::data {
namespace {

using Decimal = Rows::Decimal;

constexpr std::int64_t kFewestUniqueWords = 10;
constexpr std::size_t kMostUnits = 32;
constexpr std::int64_t kWordsOfFirstEdition = 10000;

bool has_comma(Decimal decimal) {
  return decimal == Decimal::comma || decimal == Decimal::likely_comma;
}

/// All that is counted of one column.
class Tally {
 public:
  Tally(std::string date_format, Edition edition)
      : date_format_(std::move(date_format)), edition_(edition) {}

  void add_native(double number) {
    if (std::isnan(number)) return;
    ++filled_;
    numbers_.add({number, number});
  }

  /// Instead of adding each cell.
  void take_numbers(const NumberTally& numbers) {
    numbers_ = numbers;
    filled_ = numbers.count;
  }

  void add(std::string_view text) {
    if (is_missing_number(text)) return;
    ++filled_;
    if (!date_format_.empty() && read_date(text, date_format_)) ++formatted_;
    const Readings number = read_number(text);
    if (!number.any()) return add_other(text);
    numbers_.add(number, text);
    if (const std::string_view sign = sign_in(text); !sign.empty()) ++signs_[sign];
  }

  /// Whether plain numbers mean what they would with a decimal point.
  bool are_numbers_final(Decimal decimal) const {
    if (numbers_.largest_size() > std::numeric_limits<float>::max()) return false;
    if (has_comma(decimal)) return !numbers_.has_two_readings && numbers_.marks.first == 0;
    return decimal != Decimal::unknown || !numbers_.has_two_readings;
  }

  /// None unless it is mostly numbers.
  Votes marks() const { return 2 * numbers_.count >= filled_ ? numbers_.marks : Votes(); }

  ColumnSurvey conclude(const SurveyOptions& options, const Votes& all_marks,
                        std::int64_t rows) const;

 private:
  void add_other(std::string_view text) {
    const bool is_first = edition_ == Edition::first;
    if (first_other_.empty()) first_other_ = text;
    const Readings date = read_date(text);
    if (is_first ? looks_like_date(text) : date.any()) {
      ++dates_;
      orders_.add(text, date);
      return;
    }
    if (first_word_.empty()) first_word_ = text;
    if (const std::optional<bool> value = read_boolean(text)) {
      ++(*value ? trues_ : falses_);
      return;
    }
    if (is_first && words_ == kWordsOfFirstEdition) return;
    ++words_;
    distinct_words_.add(normalized(text));
    if (!is_first) add_word(text);
  }

  void add_word(std::string_view text) {
    if (const std::optional<double> hours = read_clock(text)) {
      ++clocks_;
      clocks_with_seconds_ += text.find(':') != text.rfind(':') ? 1 : 0;
      latest_clock_ = std::max(latest_clock_, *hours);
    } else if (has_image_extension(text)) {
      ++pictures_;
    } else if (const std::optional<Measured> measure = read_measure(text)) {
      ++measured_;
      const std::string unit(measure->unit);
      if (measures_.size() < kMostUnits || measures_.contains(unit))
        measures_[unit].add(measure->number);
    }
  }

  /// Whether all cells but `fitting` ones are few enough to be typos.
  bool is_nearly_all(std::int64_t fitting) const {
    constexpr std::int64_t kFew = 3;
    const std::int64_t odd = filled_ - fitting;
    return 100 * odd <= filled_ || (odd <= kFew && 5 * odd <= filled_);
  }

  Content content(const NumberTally& measures) const {
    const auto lesser = [](const Votes& votes) { return std::min(votes.first, votes.second); };
    if (filled_ == 0) return Content::nothing;
    if (trues_ + falses_ == filled_) return Content::booleans;
    if (edition_ == Edition::first) {
      if (2 * numbers_.count >= filled_) return Content::numbers;
      return 2 * dates_ >= filled_ ? Content::dates : Content::words;
    }
    if (is_nearly_all(numbers_.count)) return Content::numbers;
    if (is_nearly_all(dates_ - lesser(orders_.votes()))) return Content::dates;
    // A bare number beside "1.5k" or "3 mg" is of another size. "4WD" throughout is a word.
    // So are "2WD" and "4WD" beside "AWD".
    const bool fit = measures.with_point.are_labels() ? measures.count == filled_
                                                      : is_nearly_all(measures.count);
    if (numbers_.count == 0 && measures.lowest < measures.highest && fit) return Content::measures;
    // "59:30" beside "1:02:03" is in minutes.
    const bool are_clocks_alike =
        latest_clock_ <= 24 || clocks_with_seconds_ == 0 || clocks_with_seconds_ == clocks_;
    if (is_nearly_all(clocks_) && are_clocks_alike) return Content::clocks;
    return is_nearly_all(pictures_) ? Content::pictures : Content::words;
  }

  /// A bare number may be in the currency of the others, but hardly in per cent.
  std::string mixed_signs() const {
    std::vector<std::string> signs;
    for (const auto& [sign, count] : signs_) signs.emplace_back(sign);
    if (signs.size() == 1 && signs[0] == "%" && !is_nearly_all(signs_.begin()->second))
      signs.emplace_back("no sign");
    return signs.size() > 1 ? join(signs, " and ") : "";
  }

  void judge_words(ColumnSurvey& survey) const;

  std::string date_format_;
  Edition edition_;
  std::int64_t filled_ = 0;
  NumberTally numbers_;
  std::map<std::string_view, std::int64_t> signs_;
  std::int64_t formatted_ = 0;
  std::int64_t dates_ = 0;
  DateOrders orders_;
  std::int64_t trues_ = 0;
  std::int64_t falses_ = 0;
  /// All other cells. Some of them are also counted below.
  std::int64_t words_ = 0;
  DistinctTexts distinct_words_;
  std::int64_t measured_ = 0;
  std::map<std::string, NumberTally> measures_;
  std::int64_t clocks_ = 0;
  std::int64_t clocks_with_seconds_ = 0;
  double latest_clock_ = 0;
  std::int64_t pictures_ = 0;
  /// The first cell that is no number, and the first that is no date either.
  std::string first_other_;
  std::string first_word_;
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

void Tally::judge_words(ColumnSurvey& survey) const {
  const bool are_unique =
      words_ >= kFewestUniqueWords && 10 * distinct_words_.count() >= 9 * words_;
  const bool is_first = edition_ == Edition::first;
  // Remarks that are mostly "no" or a few numbers are no id.
  survey.has_unique_words = are_unique && (is_first || 2 * words_ > filled_ ||
                                           (!survey.has_labels && trues_ + falses_ == 0));
  const std::int64_t values = std::max(numbers_.count, dates_);
  if (measured_ > values && 2 * (measured_ + numbers_.count) > filled_ &&
      distinct_words_.count() > kMostLabels) {
    survey.mixture = "numbers in several units";
    survey.is_mostly_values = true;
    survey.has_labels = false;
    return;
  }
  if (values == 0 || is_first) return;
  const bool are_numbers = values == numbers_.count;
  const std::string& other = are_numbers ? first_other_ : first_word_;
  survey.is_partly_dates = !are_numbers;
  survey.mixture = are_numbers ? "numbers" : "dates";
  survey.mixture +=
      other.empty() ? " in several forms" : " and other cells, such as " + in_quotes(other);
  survey.is_mostly_values = 2 * values > filled_ && !(are_numbers && survey.has_labels);
}

ColumnSurvey Tally::conclude(const SurveyOptions& options, const Votes& all_marks,
                             std::int64_t rows) const {
  const auto commonest =
      std::ranges::max_element(measures_, {}, [](const auto& entry) { return entry.second.count; });
  const NumberTally measures = measures_.empty() ? NumberTally() : commonest->second;
  ColumnSurvey survey{.content = content(measures), .filled = filled_, .numbers = numbers_.count};
  if (!date_format_.empty() && filled_ > 0 &&
      (options.are_formats_binding || is_nearly_all(formatted_))) {
    survey.content = Content::dates;
    survey.notation.date_format = date_format_;
  }
  if (survey.content == Content::measures) survey.unit = commonest->first;
  const NumberTally& numbers = survey.content == Content::measures ? measures : numbers_;
  survey.notation.decimal = choose_decimal(options.decimal, numbers.marks, all_marks);
  survey.notation.date_order = orders_.order();
  survey.has_short_years = orders_.has_short_years() && survey.notation.date_format.empty();
  survey.has_codes = numbers_.has_zeros_in_front || numbers_.largest_size() >= 1e15;

  const WholeNumbers& whole =
      has_comma(survey.notation.decimal) ? numbers.with_comma : numbers.with_point;
  survey.has_labels = survey.content == Content::clocks ? distinct_words_.count() <= kMostLabels
                                                        : whole.are_labels();
  survey.is_padded_code = edition_ != Edition::first && survey.content == Content::numbers &&
                          numbers_.has_zeros_in_front && whole.are_whole() &&
                          numbers_.highest >= 100 && numbers_.count == filled_;
  if (survey.content == Content::numbers) survey.mixed_signs = mixed_signs();
  survey.is_running_number = survey.content == Content::numbers && whole.are_running();
  if (survey.content == Content::words || survey.content == Content::pictures) judge_words(survey);
  const bool has_one_value = (numbers_.count == filled_ && numbers_.lowest == numbers_.highest) ||
                             std::max(trues_, falses_) == filled_ ||
                             (words_ == filled_ && distinct_words_.count() == 1);
  survey.is_flag = edition_ != Edition::first && has_one_value && filled_ > 0 && filled_ < rows;
  return survey;
}

}  // namespace

TableSurvey survey_table(const Rows& rows, const SurveyOptions& options) {
  const std::int64_t count = rows.description().count;
  std::vector<Tally> tallies;
  std::vector<std::optional<TypedColumn>> numbers(options.date_formats.size());
  std::vector<std::size_t> texts;
  for (const std::string& format : options.date_formats) {
    const std::size_t index = tallies.size();
    Tally& tally = tallies.emplace_back(format, options.edition);
    if (const double* native = format.empty() ? rows.numbers_of(index) : nullptr) {
      for (const double number : std::span(native, count)) tally.add_native(number);
      numbers[index].emplace(native, count);
    } else {
      texts.push_back(index);
    }
  }

  PlainColumns plain = read_plain_columns(rows, texts);
  std::vector<std::size_t> others;
  for (std::size_t slot = 0; slot < texts.size(); ++slot) {
    const std::size_t index = texts[slot];
    if (auto& column = plain.columns[slot]; column && options.date_formats[index].empty()) {
      tallies[index].take_numbers(column->tally);
      numbers[index] = std::move(column->numbers);
    } else {
      others.push_back(index);
    }
  }
  if (!others.empty()) {
    rows.scan(rows.all(), others, [&](std::int64_t, std::span<const std::string_view> cells) {
      for (const std::size_t index : others) tallies[index].add(trimmed(cells[index]));
    });
  }

  Votes all_marks;
  for (const Tally& tally : tallies) {
    all_marks.first += tally.marks().first;
    all_marks.second += tally.marks().second;
  }
  TableSurvey survey{.damaged_rows = std::move(plain.damaged_rows)};
  for (std::size_t index = 0; index < tallies.size(); ++index) {
    ColumnSurvey& column = survey.columns.emplace_back(
        tallies[index].conclude(options, all_marks, count - std::ssize(survey.damaged_rows)));
    if (tallies[index].are_numbers_final(column.notation.decimal))
      column.as_numbers = std::move(numbers[index]);
  }
  return survey;
}

}  // namespace covey::data
