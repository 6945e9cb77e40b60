#pragma once

// What the text of a cell stands for. All of these take text without padding.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/csv_record.h"

namespace covey::data {

using formats::trimmed;

/// A cell's value under each of two conventions, if it has one.
struct Readings {
  std::optional<double> first = std::nullopt;
  std::optional<double> second = std::nullopt;

  bool any() const { return first || second; }
  bool differ() const { return first && second && *first != *second; }
};

/// A number with a decimal point, and with a decimal comma. Either may have separators between its
/// thousands, a currency or percent sign, and a minus as typographers or accountants write it.
Readings read_number(std::string_view text);

/// The currency or the per cent sign of what `read_number` reads, if it has one.
std::string_view sign_in(std::string_view number);

struct Measured {
  Readings number;
  std::string_view unit;
};

/// Of the likes of "12 kg" and "1.5mm", but not of "1st".
std::optional<Measured> read_measure(std::string_view text);

/// A date, perhaps with a time, in days since 1970 began in UTC: with the day before the month,
/// and with the month before the day. They differ only for the likes of 01/02/2024.
Readings read_date(std::string_view text);

/// By a format of `strptime`'s, in which "%f" stands for the digits of a fraction of a second.
std::optional<double> read_date(std::string_view text, const std::string& format);

/// The three numbers of a date in the order in which they are written, if its year is not known to
/// be the first.
struct DateNumbers {
  int first;
  int second;
  int third;
  /// Whether they would also make a date with a year of two digits first, as 19-01-31 does.
  bool may_start_with_year;
};
std::optional<DateNumbers> date_numbers(std::string_view text);

/// Whether it has a day, a month and a year, even ones that make no date, as 2023-02-30 does.
bool looks_like_date(std::string_view text);

/// The hours of "14:30", "2:30:15 PM" or "120:05".
std::optional<double> read_clock(std::string_view text);

/// "2024-01-31".
std::string describe_date(double days);

/// Of "true", "false", "yes" and "no", in any letter case.
std::optional<bool> read_boolean(std::string_view text);

/// Whether it is empty, or "NA", "NaN", "null" or the like.
bool is_missing(std::string_view text);

/// Also true of "-", "?", "none" and the like, which among words may be values.
bool is_missing_number(std::string_view text);

/// One spelling for all that differ only in how accents are stored, and for "TRUE" and "true".
std::string normalized(std::string_view text);

/// One spelling for all names that differ only in letter case, padding and accents' storage.
std::string folded(std::string_view name);

/// Whether `text` is `word`, which is in lower-case ASCII, in any letter case.
bool is_word(std::string_view text, std::string_view word);

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

}  // namespace covey::data
