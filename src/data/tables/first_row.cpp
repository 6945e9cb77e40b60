#include "data/tables/first_row.h"

#include <algorithm>
#include <cmath>

#include "covey/error.h"
#include "data/images/image_files.h"
#include "data/tables/cell_text.h"

namespace covey::data {
namespace {

constexpr std::int64_t kRowsCompared = 100;

enum class Sort : std::uint8_t { missing, word, number, year, date, picture };

Sort sort_of(std::string_view text) {
  if (is_missing_number(text)) return Sort::missing;
  if (const Readings number = read_number(text); number.any()) {
    const bool is_year = text.size() == 4 && std::ranges::all_of(text, is_digit) &&
                         number.first >= 1700 && number.first <= 2200;
    return is_year ? Sort::year : Sort::number;
  }
  if (looks_like_date(text) || read_date(text).any()) return Sort::date;
  return has_image_extension(text) ? Sort::picture : Sort::word;
}

/// A name, and what is below it.
struct Comparison {
  std::string_view name;
  Sort sort = sort_of(name);
  std::int64_t filled = 0;
  std::int64_t words = 0;
  std::int64_t of_its_sort = 0;
  bool recurs = false;

  /// A word above numbers, or a year or a date above other things.
  bool shows_header() const {
    if (sort == Sort::word) return filled > 0 && 10 * words < filled && !recurs;
    return (sort == Sort::year || sort == Sort::date) && filled > 0 && of_its_sort == 0;
  }
};

std::vector<Comparison> compare_with_rows(const Rows& rows) {
  std::vector<Comparison> columns;
  for (const std::string& name : rows.description().columns) columns.push_back({trimmed(name)});
  std::vector<std::string> cells(columns.size());
  for (std::int64_t row = 0; row < std::min(rows.description().count, kRowsCompared); ++row) {
    try {
      rows.read(row, cells);
    } catch (const DataError&) {
      continue;  // Whoever needs this row will get the error.
    }
    for (std::size_t i = 0; i < columns.size(); ++i) {
      Comparison& column = columns[i];
      const Sort sort = sort_of(trimmed(cells[i]));
      column.filled += sort != Sort::missing ? 1 : 0;
      column.words += sort == Sort::word ? 1 : 0;
      column.of_its_sort += sort == column.sort ? 1 : 0;
      column.recurs |= trimmed(cells[i]) == column.name;
    }
  }
  return columns;
}

/// Whether they number the columns, as pandas does, or rise as a spectrum's wavelengths do.
bool are_a_scale(const std::vector<double>& numbers) {
  constexpr std::size_t kFewestCounted = 3;
  constexpr std::size_t kFewestRising = 10;
  const auto skips = [](double one, double next) { return next != one + 1; };
  if (numbers.size() >= kFewestCounted && (numbers[0] == 0 || numbers.size() > kFewestCounted) &&
      std::ranges::adjacent_find(numbers, skips) == numbers.end())
    return true;
  return numbers.size() >= kFewestRising &&
         std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end();
}

}  // namespace

std::vector<std::size_t> values_in_first_row(const Rows& rows) {
  const std::vector<Comparison> columns = compare_with_rows(rows);
  if (std::ranges::any_of(columns, &Comparison::shows_header)) return {};
  std::vector<std::size_t> values;
  std::vector<std::size_t> recurring;
  std::vector<double> numbers;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].sort > Sort::word) values.push_back(i);
    if (columns[i].sort == Sort::word && columns[i].recurs) recurring.push_back(i);
    if (const auto number = read_number(columns[i].name).first) numbers.push_back(*number);
  }
  if (numbers.size() == values.size() && are_a_scale(numbers)) return {};
  if (values.empty() && 2 * recurring.size() <= columns.size()) return {};
  values.insert(values.end(), recurring.begin(), recurring.end());
  return values;
}

}  // namespace covey::data
