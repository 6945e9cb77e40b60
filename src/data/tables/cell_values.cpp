#include "data/tables/cell_values.h"

#include <cmath>
#include <limits>

#include "base/fail.h"
#include "base/wording.h"
#include "data/tables/cell_text.h"

namespace covey::data {
namespace {

using Decimal = Rows::Decimal;

std::string cell_name(std::string_view text, const BoundColumn& column) {
  return fmt::format("{} in column {}", in_quotes(text), in_quotes(column.coding.name));
}

[[noreturn]] void refuse(std::string_view text, const BoundColumn& column, std::string_view what) {
  std::string_view remedy =
      "correct it, empty it, list the column in data.categorical or data.ignore, or set "
      "data.on_error = \"skip\"";
  if (column.is_target)
    remedy = "correct it, or list the column in data.categorical if it holds classes";
  if (column.is_fixed || column.is_weight)
    remedy = column.is_target ? "correct it" : "correct it or empty it";
  fail<DataError>("{} is not {}; {}", cell_name(text, column), what, remedy);
}

void allow_missing(std::string_view text, const BoundColumn& column) {
  if (!column.is_target) return;
  const bool may_be_class = !text.empty() && column.coding.kind == ColumnKind::category &&
                            !column.coding.is_numbered && !column.is_fixed;
  fail<DataError>(
      "the {} {} is {}; fill it in, {}or set data.on_error = \"skip\" to go on "
      "without such rows",
      column.is_weight ? "weight" : "target", in_quotes(column.coding.name),
      text.empty() ? "empty" : in_quotes(text) + ", which means empty",
      may_be_class ? "list the column in data.categorical if that is a class, " : "");
}

double choose_number(const Readings& readings, std::string_view text, const BoundColumn& column) {
  const Decimal decimal = column.notation.decimal;
  const bool has_comma = decimal == Decimal::comma || decimal == Decimal::likely_comma;
  if (readings.differ() && decimal != Decimal::point && decimal != Decimal::comma &&
      (decimal == Decimal::unknown || text.find(has_comma ? ',' : '.') == std::string_view::npos)) {
    fail<AmbiguityError>(R"({} may be {} or {}; set data.decimal to "." for the first or "," )"
                         "for the second",
                         cell_name(text, column), *readings.first, *readings.second);
  }
  const std::optional<double>& number = has_comma ? readings.second : readings.first;
  if (!number) {
    fail<DataError>(
        "{} is not a number with a decimal {}, as was expected; correct it, or set "
        "data.decimal = \"{}\" if the table is written so",
        cell_name(text, column), has_comma ? "comma" : "point", has_comma ? '.' : ',');
  }
  return *number;
}

double number_of(std::string_view text, const BoundColumn& column) {
  Readings readings = read_number(text);
  if (!readings.any()) {
    const std::optional<Measured> measure = read_measure(text);
    const std::string& unit = column.coding.unit;
    if (!measure) refuse(text, column, "a number");
    if (measure->unit != unit) {
      refuse(text, column,
             unit.empty() ? "a bare number, without a unit" : "a number in " + in_quotes(unit));
    }
    readings = measure->number;
  }
  const double number = choose_number(readings, text, column);
  if (std::abs(number) > std::numeric_limits<float>::max())
    refuse(text, column, "a finite number within the range of f32");
  if (column.is_weight && number < 0) refuse(text, column, "a weight of 0 or more");
  return number;
}

double date_of(std::string_view text, const BoundColumn& column) {
  const auto& [decimal, order, format] = column.notation;
  if (!format.empty()) {
    if (const std::optional<double> days = read_date(text, format)) return *days;
  }
  const Readings readings = read_date(text);
  // Dates that start with their year leave no doubt, and are what a DataFrame's become.
  if (!format.empty() && (!readings.any() || date_numbers(text)))
    refuse(text, column, "a date in the format " + in_quotes(format));
  if (!readings.any()) {
    refuse(text, column,
           "a date such as 2024-01-31 or 2024-01-31T14:30:00, and data.date_format gives no other "
           "form");
  }
  if (order == DateOrder::year_in_doubt) {
    fail<AmbiguityError>(
        R"({} may have its year first or last; set data.date_format, as in "%y-%m-%d")",
        cell_name(text, column));
  }
  if (!readings.differ()) return readings.first ? *readings.first : *readings.second;
  if (order == DateOrder::unknown) {
    const bool is_short = date_numbers(text).value_or(DateNumbers()).third < 100;
    fail<AmbiguityError>(R"({} may be {} or {}; set data.date_format, as in "%d/%m/%{}")",
                         cell_name(text, column), describe_date(*readings.first),
                         describe_date(*readings.second), is_short ? 'y' : 'Y');
  }
  return order == DateOrder::day_first ? *readings.first : *readings.second;
}

double clock_of(std::string_view text, const BoundColumn& column) {
  const std::optional<double> hours = read_clock(text);
  if (!hours) refuse(text, column, "a time of day such as 14:30");
  return *hours;
}

double boolean_of(std::string_view text, const BoundColumn& column) {
  if (const std::optional<bool> value = read_boolean(text)) return *value ? 1 : 0;
  const double number = read_number(text).first.value_or(-1);
  if (number != 0 && number != 1) refuse(text, column, "true, false, yes, no, 1 or 0");
  return number;
}

}  // namespace

double number_in(std::string_view cell, const BoundColumn& column) {
  const std::string_view text = trimmed(cell);
  if (is_missing_number(text)) {
    allow_missing(text, column);
    return std::numeric_limits<double>::quiet_NaN();
  }
  if (column.coding.kind == ColumnKind::date) return date_of(text, column);
  if (column.coding.kind == ColumnKind::clock) return clock_of(text, column);
  if (column.coding.kind == ColumnKind::boolean) return boolean_of(text, column);
  return number_of(text, column);
}

std::string category_of(double number) { return fmt::format("{}", number + 0.0); }

std::string category_in(std::string_view cell, const BoundColumn& column) {
  const std::string_view text = trimmed(cell);
  const bool is_numbered = column.coding.is_numbered;
  if (is_numbered ? is_missing_number(text)
                  : text.empty() || (!column.is_literal && is_missing(text))) {
    allow_missing(text, column);
    return "";
  }
  if (!is_numbered) return normalized(text);
  const Readings readings = read_number(text);
  if (!readings.any() && column.is_target && !column.is_fixed) refuse(text, column, "a number");
  // Codes such as 007, and those too long for a double, keep their digits.
  const bool is_code = text.size() > 1 && text[0] == '0' && is_digit(text[1]);
  if (!readings.any() || is_code) return normalized(text);
  const double number = choose_number(readings, text, column);
  return std::abs(number) < 1e15 ? category_of(number) : std::string(text);
}

}  // namespace covey::data
