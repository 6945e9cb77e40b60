#include "data/tables/cell_values.h"

#include <cmath>
#include <limits>

#include "base/fail.h"
#include "data/tables/cell_text.h"

namespace covey::data {
namespace {

using Decimal = Rows::Decimal;

std::string cell_name(std::string_view text, const BoundColumn& column) {
  return fmt::format("{} in column {}", in_quotes(text), in_quotes(column.coding.name));
}

[[noreturn]] void refuse(std::string_view text, const BoundColumn& column, std::string_view what) {
  std::string_view remedy =
      "correct it, empty it, or list the column in data.categorical or data.ignore";
  if (column.is_target)
    remedy = "correct it, or list the column in data.categorical if it holds classes";
  if (column.is_fixed) remedy = column.is_target ? "correct it" : "correct it or empty it";
  fail<DataError>("{} is not {}; {}", cell_name(text, column), what, remedy);
}

void allow_missing(std::string_view text, const BoundColumn& column) {
  if (!column.is_target) return;
  const bool may_be_class = !text.empty() && column.coding.kind == ColumnKind::category &&
                            !column.coding.is_numbered && !column.is_fixed;
  fail<DataError>(
      "the target {} is {}; fill it in, {}or set data.on_error = \"skip\" to go on "
      "without such rows",
      in_quotes(column.coding.name),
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
  const Readings readings = read_number(text);
  if (!readings.any()) {
    refuse(text, column, number_before_unit(text) ? "a bare number, without a unit" : "a number");
  }
  const double number = choose_number(readings, text, column);
  if (std::abs(number) > std::numeric_limits<float>::max())
    refuse(text, column, "a finite number within the range of f32");
  return number;
}

double date_of(std::string_view text, const BoundColumn& column) {
  const Readings readings = read_date(text);
  if (!readings.any()) refuse(text, column, "a date such as 2024-01-31 or 2024-01-31T14:30:00");
  if (!readings.differ()) return readings.first ? *readings.first : *readings.second;
  if (column.notation.date_order == DateOrder::unknown) {
    fail<AmbiguityError>("{} may be {} or {}; write the column's dates in that form",
                         cell_name(text, column), describe_date(*readings.first),
                         describe_date(*readings.second));
  }
  return column.notation.date_order == DateOrder::day_first ? *readings.first : *readings.second;
}

double boolean_of(std::string_view text, const BoundColumn& column) {
  if (const std::optional<bool> value = read_boolean(text)) return *value ? 1 : 0;
  const double number = read_number(text).first.value_or(-1);
  if (number != 0 && number != 1) refuse(text, column, "true, false, yes, no, 1 or 0");
  return number;
}

}  // namespace

double number_in(const std::vector<std::string>& cells, const BoundColumn& column) {
  const std::string_view text = trimmed(cells[column.index]);
  if (is_missing_number(text)) {
    allow_missing(text, column);
    return std::numeric_limits<double>::quiet_NaN();
  }
  if (column.coding.kind == ColumnKind::date) return date_of(text, column);
  if (column.coding.kind == ColumnKind::boolean) return boolean_of(text, column);
  return number_of(text, column);
}

std::string category_in(const std::vector<std::string>& cells, const BoundColumn& column) {
  const std::string_view text = trimmed(cells[column.index]);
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
  return std::abs(number) < 1e15 ? fmt::format("{}", number + 0.0) : std::string(text);
}

}  // namespace covey::data
