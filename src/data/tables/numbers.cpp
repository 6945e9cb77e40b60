// Numbers as programs write them and as spreadsheets show them.

#include <algorithm>
#include <charconv>
#include <cmath>

#include "data/tables/cell_text.h"
#include "data/tables/plain_number.h"

namespace covey::data {
namespace {

using Affixes = std::initializer_list<std::string_view>;

bool is_letter(char byte) { return (byte | ' ') >= 'a' && (byte | ' ') <= 'z'; }

std::optional<double> parse_with_mark(std::string_view text, char mark) {
  if (mark != '.' && text.find('.') != std::string_view::npos) return std::nullopt;
  std::string with_point(text);
  std::ranges::replace(with_point, mark, '.');
  const double value = parse_plain(with_point);
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

bool drop_prefix(std::string_view& text, Affixes prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    text = trimmed(text.substr(prefix.size()));
    return true;
  }
  return false;
}

bool drop_suffix(std::string_view& text, Affixes suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (!text.ends_with(suffix)) continue;
    text = trimmed(text.substr(0, text.size() - suffix.size()));
    return true;
  }
  return false;
}

/// Takes the signs off `text`, and returns what they divide its number by.
double drop_signs(std::string_view& text) {
  const Affixes currencies = {"$", "€", "£", "¥", "₹"};
  const bool has_currency = drop_prefix(text, currencies) || drop_suffix(text, currencies);
  bool is_negative = text.starts_with('(') && text.ends_with(')');
  if (is_negative) {
    text = text.substr(1, text.size() - 2);
  } else if (!drop_prefix(text, {"+"})) {
    // Only after a fraction, since "3-" and "1-" are also grades and ranges.
    is_negative = drop_prefix(text, {"-", "−"}) ||
                  (text.find_first_of(".,") != std::string_view::npos && drop_suffix(text, {"-"}));
  }
  if (!has_currency && !drop_prefix(text, currencies)) drop_suffix(text, currencies);
  return (is_negative ? -1 : 1) * (drop_suffix(text, {"%"}) ? 100 : 1);
}

std::size_t leading_digits(std::string_view text) {
  return std::ranges::find_if_not(text, is_digit) - text.begin();
}

std::optional<double> parse_grouped(std::string_view text, char mark) {
  const std::size_t first = leading_digits(text);
  if (first == 0) return text.starts_with(mark) ? parse_with_mark(text, mark) : std::nullopt;
  if (first > 3 || text.front() == '0') return parse_with_mark(text, mark);
  const Affixes separators = {mark == '.' ? "," : ".", " ", "\u00A0", "\u202F", "\u2009", "'", "’"};
  std::string plain(text.substr(0, first));
  text.remove_prefix(first);
  const auto* separator =
      std::ranges::find_if(separators, [&](std::string_view one) { return text.starts_with(one); });
  while (separator != separators.end() && text.starts_with(*separator)) {
    text.remove_prefix(separator->size());
    if (leading_digits(text) != 3) return std::nullopt;
    plain += text.substr(0, 3);
    text.remove_prefix(3);
    if (text.find_first_of("eE") == 0) return std::nullopt;
  }
  return parse_with_mark(plain.append(text), mark);
}

}  // namespace

double parse_plain(std::string_view text) {
  double value = NAN;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size()) return NAN;
  if (error != std::errc::result_out_of_range) return value;
  const bool is_tiny = text.find('-', 1) != std::string_view::npos;
  return is_tiny ? 0 : HUGE_VAL;
}

Readings readings_of_plain(double value, std::string_view text) {
  if (std::isnan(value)) return {};
  const std::size_t point = text.find('.');
  if (point == std::string_view::npos) return {value, value};
  // Only three digits after a point can be thousands.
  if (point + 4 != text.size()) return {value};
  const std::string_view whole = text.substr(0, point).substr(text[0] == '-' ? 1 : 0);
  if (whole.empty() || whole.size() > 3 || whole[0] == '0') return {value};
  if (text.find_first_of("eE") != std::string_view::npos) return {};
  return {value, std::round(value * 1000)};
}

Readings read_number(std::string_view text) {
  if (const Readings plain = readings_of_plain(parse_plain(text), text); plain.any()) return plain;
  if (std::ranges::none_of(text, is_digit)) return {};
  const double divisor = drop_signs(text);
  Readings readings = {parse_grouped(text, '.'), parse_grouped(text, ',')};
  if (readings.first) *readings.first /= divisor;
  if (readings.second) *readings.second /= divisor;
  return readings;
}

std::string_view sign_in(std::string_view number) {
  for (const std::string_view sign : {"$", "€", "£", "¥", "₹", "%"}) {
    if (number.find(sign) != std::string_view::npos) return sign;
  }
  return {};
}

std::optional<Measured> read_measure(std::string_view text) {
  constexpr std::size_t kLongestUnit = 16;
  // After a space, a unit may have a digit, as "m2" does.
  const std::size_t letter = std::ranges::find_if(text, is_letter) - text.begin();
  const bool is_spaced = letter > 0 && letter < text.size() && text[letter - 1] == ' ';
  const std::size_t end = text.find_last_of("0123456789", is_spaced ? letter : text.size()) + 1;
  std::string_view unit = trimmed(text.substr(end));
  if (end == 0 || unit.empty() || unit.size() > kLongestUnit || std::ranges::count(unit, ' ') > 1)
    return std::nullopt;
  // "2 days" goes with "1 day", but "2 ms" not with "1 m".
  if (unit.size() > 2 && unit.ends_with('s') && is_letter(unit[unit.size() - 2]))
    unit.remove_suffix(1);
  for (const std::string_view ordinal : {"st", "nd", "rd", "th"}) {
    if (is_word(unit, ordinal)) return std::nullopt;
  }
  const Readings readings = read_number(text.substr(0, end));
  return readings.any() ? std::optional(Measured{readings, unit}) : std::nullopt;
}

}  // namespace covey::data
