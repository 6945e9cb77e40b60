// Dates and times: ISO 8601, and the forms that a spreadsheet turns it into.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include "data/tables/cell_text.h"

namespace covey::data {
namespace {

constexpr double kSecondsPerDay = 86400;

/// A run of digits, or a month's name, which has none.
struct Part {
  int value = 0;
  int digits = 0;

  bool is_name() const { return digits == 0 && value > 0; }
  bool is_short() const { return digits == 1 || digits == 2; }
  bool is_month() const { return is_name() || is_short(); }
};

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool at_end() const { return rest_.empty(); }

  /// Passes the next letter and returns it, if it is one of `letters`.
  char take(std::string_view letters) {
    if (rest_.find_first_of(letters) != 0) return 0;
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }

  bool take_word(std::string_view word) {
    const bool is_next = is_word(rest_.substr(0, word.size()), word);
    if (is_next) rest_.remove_prefix(word.size());
    return is_next;
  }

  Part number(int most_digits) {
    Part part;
    for (; part.digits < most_digits && !at_end() && is_digit(rest_.front()); ++part.digits) {
      part.value = 10 * part.value + (rest_.front() - '0');
      rest_.remove_prefix(1);
    }
    return part;
  }

  Part number_or_month() {
    constexpr auto kMonths = std::to_array<std::string_view>(
        {"january", "february", "march", "april", "may", "june", "july", "august", "september",
         "october", "november", "december"});
    if (at_end() || is_digit(rest_.front())) return number(4);
    for (int month = 0; month < 12; ++month) {
      if (take_word(kMonths[month]) || take_word(kMonths[month].substr(0, 3))) return {month + 1};
    }
    return {};
  }

 private:
  std::string_view rest_;
};

struct DateParts {
  Part first;
  Part second;
  Part third;
  char separator;
};

std::optional<DateParts> scan_date(Scanner& scanner) {
  DateParts date{.first = scanner.number_or_month()};
  date.separator = scanner.take("-/. ");
  if (date.separator == 0 || date.first.value == 0) return std::nullopt;
  date.second = scanner.number_or_month();
  if (!date.second.is_month()) return std::nullopt;
  if (date.first.digits == 4 && date.separator == '-' && date.second.digits == 2 &&
      date.second.value <= 12 && scanner.at_end()) {
    date.third = {1, 2};
    return date;
  }
  const bool has_name = date.first.is_name() || date.second.is_name();
  if (has_name) scanner.take(",");
  if (scanner.take("-/. ") != date.separator || (date.separator == ' ' && !has_name))
    return std::nullopt;
  date.third = scanner.number(4);
  return date;
}

/// Seconds ahead of UTC.
std::optional<int> scan_zone(Scanner& scanner) {
  if (scanner.at_end() || scanner.take("Zz") != 0 || scanner.take_word("utc")) return 0;
  const char sign = scanner.take("+-");
  const Part hours = scanner.number(2);
  scanner.take(":");
  const Part minutes = scanner.number(2);
  if (sign == 0 || hours.digits != 2 || hours.value > 23 || minutes.value > 59) return std::nullopt;
  return (sign == '-' ? -60 : 60) * (60 * hours.value + minutes.value);
}

/// Seconds from the date's midnight in UTC.
std::optional<double> scan_time(Scanner& scanner) {
  if (scanner.at_end()) return 0;
  if (scanner.take("Tt ") == 0) return std::nullopt;
  Part hours = scanner.number(2);
  if (!hours.is_short() || scanner.take(":") == 0) return std::nullopt;
  const Part minutes = scanner.number(2);
  double seconds = scanner.take(":") != 0 ? scanner.number(2).value : 0;
  if (scanner.take(".,") != 0) {
    const Part fraction = scanner.number(9);
    seconds += fraction.value / std::pow(10.0, fraction.digits);
  }
  scanner.take(" ");
  if (const bool is_late = scanner.take_word("pm"); is_late || scanner.take_word("am")) {
    if (hours.value > 12) return std::nullopt;
    hours.value = hours.value % 12 + (is_late ? 12 : 0);
  }
  const std::optional<int> zone = scan_zone(scanner);
  if (!zone || !scanner.at_end() || hours.value > 24 || minutes.digits != 2 || minutes.value > 59 ||
      seconds >= 61) {
    return std::nullopt;
  }
  return 3600 * hours.value + 60 * minutes.value + seconds - *zone;
}

std::optional<double> days_of(Part year, Part month, Part day, double seconds) {
  if (year.digits != 4 || !month.is_month() || !day.is_short()) return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year(year.value) / month.value / day.value;
  if (!date.ok()) return std::nullopt;
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) +
         seconds / kSecondsPerDay;
}

}  // namespace

Readings read_date(std::string_view text) {
  Scanner scanner(text);
  const std::optional<DateParts> date = scan_date(scanner);
  const std::optional<double> seconds = date ? scan_time(scanner) : std::nullopt;
  if (!seconds) return {};
  const auto& [first, second, third, separator] = *date;
  if (first.digits == 4) {
    const std::optional<double> days = days_of(first, second, third, *seconds);
    return {days, days};
  }
  const Readings readings = {days_of(third, second, first, *seconds),
                             days_of(third, first, second, *seconds)};
  // Nobody puts the month first with dots.
  if (first.is_name()) return {readings.second, readings.second};
  if (second.is_name() || separator == '.') return {readings.first, readings.first};
  return readings;
}

bool looks_like_date(std::string_view text) {
  Scanner scanner(text);
  const std::optional<DateParts> date = scan_date(scanner);
  if (!date || (!scanner.at_end() && scanner.take("Tt ") == 0)) return false;
  const auto& [first, second, third, separator] = *date;
  if (first.digits == 4) return third.is_short() && second.value <= 31;
  if (!first.is_month() || first.value > 31 || second.value > 31) return false;
  // 1.2.10 is a version.
  return third.digits == 4 || (third.digits == 2 && (separator != '.' || second.digits == 2));
}

std::string describe_date(double days) {
  const std::chrono::year_month_day date(std::chrono::sys_days(
      std::chrono::days(static_cast<int>(std::floor(std::clamp(days, -1e6, 3e6))))));
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

}  // namespace covey::data
