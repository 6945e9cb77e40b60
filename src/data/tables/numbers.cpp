// Numbers as programs write them and as spreadsheets show them.

#include <algorithm>
#include <charconv>
#include <cmath>

#include "data/tables/cell_text.h"

namespace covey::data {
namespace {

using Affixes = std::initializer_list<std::string_view>;

std::optional<double> parse_plain(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument || end != text.data() + text.size() || std::isnan(value))
    return std::nullopt;
  if (error != std::errc::result_out_of_range) return value;
  const bool is_tiny = text.find('-', 1) != std::string_view::npos;
  return is_tiny ? 0 : HUGE_VAL;
}

std::optional<double> parse_plain(std::string_view text, char mark) {
  if (mark == '.') return parse_plain(text);
  if (text.find('.') != std::string_view::npos) return std::nullopt;
  std::string with_point(text);
  std::ranges::replace(with_point, mark, '.');
  return parse_plain(with_point);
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
  if (first == 0) return text.starts_with(mark) ? parse_plain(text, mark) : std::nullopt;
  if (first > 3 || text.front() == '0') return parse_plain(text, mark);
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
  return parse_plain(plain.append(text), mark);
}

}  // namespace

Readings read_number(std::string_view text) {
  if (const std::optional<double> plain = parse_plain(text)) {
    // Most cells end here: only three digits after a point can be thousands.
    const std::size_t point = text.find('.');
    if (point == std::string_view::npos) return {plain, plain};
    if (point + 4 != text.size()) return {plain};
  }
  if (std::ranges::none_of(text, is_digit)) return {};
  const double divisor = drop_signs(text);
  Readings readings = {parse_grouped(text, '.'), parse_grouped(text, ',')};
  if (readings.first) *readings.first /= divisor;
  if (readings.second) *readings.second /= divisor;
  return readings;
}

std::optional<double> number_before_unit(std::string_view text) {
  constexpr std::size_t kLongestUnit = 8;
  const std::size_t end = text.find_last_of("0123456789") + 1;
  const std::string_view unit = trimmed(text.substr(end));
  if (end == 0 || unit.empty() || unit.size() > kLongestUnit ||
      unit.find(' ') != std::string_view::npos) {
    return std::nullopt;
  }
  for (const std::string_view ordinal : {"st", "nd", "rd", "th"}) {
    if (is_word(unit, ordinal)) return std::nullopt;
  }
  const Readings readings = read_number(text.substr(0, end));
  return readings.first ? readings.first : readings.second;
}

}  // namespace covey::data
