// Dates and times: ISO 8601, and the forms that a spreadsheet turns it into.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <clocale>
#include <cmath>
#include <ctime>
#include <memory>

#include "base/portable_math.h"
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

/// Seconds from midnight.
std::optional<double> scan_clock(Scanner& scanner, int most_hours) {
  Part hours = scanner.number(3);
  if (hours.digits == 0 || scanner.take(":") == 0) return std::nullopt;
  const Part minutes = scanner.number(2);
  double seconds = scanner.take(":") != 0 ? scanner.number(2).value : 0;
  if (scanner.take(".,") != 0) {
    const Part fraction = scanner.number(9);
    seconds += fraction.value / portable::pow(10.0, fraction.digits);
  }
  scanner.take(" ");
  if (const bool is_late = scanner.take_word("pm"); is_late || scanner.take_word("am")) {
    if (hours.value > 12) return std::nullopt;
    hours.value = hours.value % 12 + (is_late ? 12 : 0);
  }
  if (hours.value > most_hours || minutes.digits != 2 || minutes.value > 59 || seconds >= 61)
    return std::nullopt;
  return 3600 * hours.value + 60 * minutes.value + seconds;
}

/// Seconds from the date's midnight in UTC.
std::optional<double> scan_time(Scanner& scanner) {
  if (scanner.at_end()) return 0;
  if (scanner.take("Tt ,") == 0) return std::nullopt;
  while (scanner.take(" ") != 0) {
  }
  const std::optional<double> seconds = scan_clock(scanner, 24);
  const std::optional<int> zone = scan_zone(scanner);
  return seconds && zone && scanner.at_end() ? std::optional(*seconds - *zone) : std::nullopt;
}

/// 1.2.10 is a version.
bool has_short_year(const DateParts& date) {
  return date.first.is_month() && date.third.digits == 2 &&
         (date.separator != '.' || date.second.digits == 2);
}

std::optional<double> days_of(Part year, Part month, Part day, double seconds) {
  if (year.digits != 4 || !month.is_month() || !day.is_short()) return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year(year.value) / month.value / day.value;
  if (!date.ok()) return std::nullopt;
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) +
         seconds / kSecondsPerDay;
}

/// The first day of "Jan 2015" or "2015-Jan".
std::optional<double> read_month(std::string_view text) {
  Scanner scanner(text);
  const Part first = scanner.number_or_month();
  if (scanner.take("-/ ") == 0) return std::nullopt;
  const Part second = scanner.number_or_month();
  if (!scanner.at_end() || first.is_name() == second.is_name()) return std::nullopt;
  return first.is_name() ? days_of(second, first, {1, 1}, 0) : days_of(first, second, {1, 1}, 0);
}

}  // namespace

Readings read_date(std::string_view text) {
  if (const std::optional<double> month = read_month(text)) return {month, month};
  Scanner scanner(text);
  std::optional<DateParts> date = scan_date(scanner);
  const std::optional<double> seconds = date ? scan_time(scanner) : std::nullopt;
  if (!seconds) return {};
  if (has_short_year(*date))  // As POSIX has it.
    date->third = {date->third.value + (date->third.value < 69 ? 2000 : 1900), 4};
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

std::optional<double> read_date(std::string_view text, const std::string& format) {
  // Names of months are English, whatever locale the program has set.
  const std::unique_ptr<std::remove_pointer_t<locale_t>, void (*)(locale_t)> plain(
      newlocale(LC_ALL_MASK, "C", nullptr), freelocale);
  const std::string whole(text);
  const std::size_t fraction_at = format.find("%f");
  std::tm time{.tm_mday = 1, .tm_year = 70};
  const char* rest =
      strptime_l(whole.c_str(), format.substr(0, fraction_at).c_str(), &time, plain.get());
  Part fraction;
  if (rest != nullptr && fraction_at != std::string::npos) {
    fraction = Scanner(rest).number(9);
    rest = strptime_l(rest + fraction.digits, &format[fraction_at + 2], &time, plain.get());
  }
  // "%Y" would take "98" for a year of the first century.
  if (rest != whole.c_str() + whole.size() || time.tm_year + 1900 < 100) return std::nullopt;
  const auto seconds =
      static_cast<double>(3600 * time.tm_hour + 60 * time.tm_min + time.tm_sec - time.tm_gmtoff);
  return days_of({time.tm_year + 1900, 4}, {time.tm_mon + 1, 2}, {time.tm_mday, 2},
                 seconds + fraction.value / portable::pow(10.0, fraction.digits));
}

std::optional<DateNumbers> date_numbers(std::string_view text) {
  Scanner scanner(text);
  const std::optional<DateParts> date = scan_date(scanner);
  if (!date || date->first.digits == 4) return std::nullopt;
  const auto& [first, second, third, separator] = *date;
  return DateNumbers{first.value, second.value, third.value,
                     first.digits == 2 && third.digits == 2 && second.value <= 12 &&
                         third.value >= 1 && third.value <= 31};
}

std::optional<double> read_clock(std::string_view text) {
  Scanner scanner(text);
  const std::optional<double> seconds = scan_clock(scanner, 999);
  return seconds && scanner.at_end() ? std::optional(*seconds / 3600) : std::nullopt;
}

bool looks_like_date(std::string_view text) {
  Scanner scanner(text);
  const std::optional<DateParts> date = scan_date(scanner);
  if (!date || (!scanner.at_end() && scanner.take("Tt ") == 0)) return false;
  const auto& [first, second, third, separator] = *date;
  if (first.digits == 4) return third.is_short() && second.value <= 31;
  if (!first.is_month() || first.value > 31 || second.value > 31) return false;
  return third.digits == 4 || has_short_year(*date);
}

std::string describe_date(double days) {
  const std::chrono::year_month_day date(std::chrono::sys_days(
      std::chrono::days(static_cast<int>(std::floor(std::clamp(days, -1e6, 3e6))))));
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

}  // namespace covey::data
