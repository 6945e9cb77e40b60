#include "data/tables/series.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/fail.h"
#include "base/wording.h"
#include "data/sliding_windows.h"
#include "data/tables/cell_text.h"

namespace covey::data {
namespace {

/// The columns that place a row, and those that show whether it has happened yet.
struct SeriesColumns {
  std::optional<BoundColumn> group = std::nullopt;
  std::optional<BoundColumn> time = std::nullopt;
  std::vector<std::size_t> targets = {};
};

SeriesColumns find_series_columns(const Table& table, SeriesCoding& coding,
                                  const TableCoding* given) {
  std::vector<std::string> targets =
      given != nullptr ? std::vector<std::string>() : table.options.target;
  if (given != nullptr) {
    for (const ColumnCoding& target : given->targets) targets.push_back(target.name);
    std::vector<std::string> needed = {coding.group, coding.time};
    std::erase(needed, "");
    needed.insert(needed.end(), targets.begin(), targets.end());
    table.header.require_all(needed);
  }
  SeriesColumns columns;
  for (const std::string& name : targets)
    columns.targets.push_back(table.header.require("target", name));
  if (!coding.group.empty()) {
    columns.group = table.key_column("group", coding.group);
    columns.group->is_literal = true;  // "NA" may be North America.
    coding.group = table.header.name(columns.group->index);
  }
  if (coding.time.empty()) return columns;
  BoundColumn& time = columns.time.emplace(table.key_column("time", coding.time));
  coding.time = table.header.name(time.index);
  DateOrder& order = time.notation.date_order;
  if (order == DateOrder::unknown && coding.had_day_first)
    order = *coding.had_day_first ? DateOrder::day_first : DateOrder::month_first;
  if (order != DateOrder::unknown) coding.had_day_first = order == DateOrder::day_first;
  return columns;
}

/// A row as the table has it.
struct SeriesRow {
  Series::Point point;
  bool has_target;
};

/// Turns times such as 20240131 or 202401 into dates, if all are such.
bool read_as_compact_dates(std::vector<SeriesRow>& rows) {
  std::vector<double> dates;
  for (const SeriesRow& row : rows) {
    const std::string digits = fmt::format("{}", row.point.time);
    if ((digits.size() != 6 && digits.size() != 8) || digits < "19" || digits > "21") return false;
    const Readings date =
        read_date(fmt::format("{}-{}-{}", digits.substr(0, 4), digits.substr(4, 2),
                              digits.size() == 8 ? digits.substr(6) : "01"));
    if (!date.first) return false;
    dates.push_back(*date.first);
  }
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i].point.time = dates[i];
  return true;
}

/// Whether the times are dates, as a model's must be if those of its training were.
bool settle_times(std::vector<SeriesRow>& rows, const BoundColumn& time, const Table& table,
                  const TableCoding* given) {
  const bool wants_numbers = given != nullptr && given->series->step.unit == TimeUnit::number;
  const bool are_dates =
      time.coding.kind == ColumnKind::date || (!wants_numbers && read_as_compact_dates(rows));
  if (given != nullptr && are_dates == wants_numbers) {
    fail<DataError>("{}: column {} must hold {}, as it did in training",
                    table.rows->description().name, in_quotes(time.coding.name),
                    wants_numbers ? "numbers" : "dates");
  }
  return are_dates;
}

/// No option skips a row whose place is unknown, since windows would close up over it unnoticed.
std::vector<SeriesRow> read_series_rows(const Table& table, const std::optional<Indices>& chosen,
                                        const SeriesColumns& columns,
                                        std::vector<std::string>& names) {
  const Rows& rows = *table.rows;
  std::vector<SeriesRow> found(chosen ? chosen->size() : rows.description().count);
  std::vector<std::string> cells(rows.description().columns.size());
  std::map<std::string, std::size_t> groups;
  Indices counts;
  for (std::int64_t index = 0; index < std::ssize(found); ++index) {
    const std::int64_t row = chosen ? (*chosen)[index] : index;
    rows.read(row, cells);
    found[index].point = at_place(rows.place_of(row), [&] {
      const std::string name = columns.group ? category_in(cells, *columns.group) : "";
      if (columns.group && name.empty())
        fail<DataError>("the group is empty, but windows need one in every row");
      const std::size_t group = groups.emplace(name, groups.size()).first->second;
      if (group == names.size()) names.push_back(name);
      counts.resize(names.size());
      const double time =
          columns.time ? number_in(cells, *columns.time) : static_cast<double>(counts[group]++);
      if (std::isnan(time)) fail<DataError>("the time is empty, but windows need one in every row");
      return Series::Point{row, time, group};
    });
    found[index].has_target = std::ranges::all_of(columns.targets, [&](std::size_t column) {
      return !is_missing_number(trimmed(cells[column]));
    });
  }
  std::ranges::stable_sort(found, {}, [](const SeriesRow& each) {
    return std::pair(each.point.group, each.point.time);
  });
  return found;
}

std::vector<std::pair<double, double>> neighbours_in(const Series& series, const Rows& rows) {
  std::vector<std::pair<double, double>> neighbours;
  for (std::size_t i = 1; i < series.points.size(); ++i) {
    const Series::Point& earlier = series.points[i - 1];
    const Series::Point& later = series.points[i];
    if (earlier.group != later.group) continue;
    if (earlier.time == later.time) {
      fail<DataError>(
          "{}: it has the same {} as {}; {}", rows.place_of(later.row),
          in_quotes(series.coding.time), rows.place_of(earlier.row),
          series.coding.group.empty()
              ? "if there are several series, name the column that tells them apart as group"
              : "each series needs one row for a time");
    }
    neighbours.emplace_back(earlier.time, later.time);
  }
  return neighbours;
}

}  // namespace

Series::Series(const Table& table, const std::optional<Indices>& chosen, const TableCoding* given)
    : coding(given != nullptr
                 ? *given->series
                 : SeriesCoding{*table.options.window, table.options.group, table.options.time}) {
  check_window(coding.window);
  const SeriesColumns columns = find_series_columns(table, coding, given);
  std::vector<SeriesRow> rows = read_series_rows(table, chosen, columns, names);
  const bool are_dates = columns.time && settle_times(rows, *columns.time, table, given);
  ends.resize(names.size());
  for (auto first = rows.begin(); first != rows.end();) {
    const std::size_t group = first->point.group;
    const auto end = std::find_if(first, rows.end(),
                                  [&](const SeriesRow& row) { return row.point.group != group; });
    auto last = end;
    while (last != first && !last[-1].has_target) --last;
    std::transform(first, last, std::back_inserter(points), std::mem_fn(&SeriesRow::point));
    ends[group] = std::ssize(points);
    first = end;
  }
  if (const std::int64_t future = std::ssize(rows) - std::ssize(points); future > 0)
    notes.push_back(fmt::format("left out {} without a target at the end of a series",
                                count_of(future, "row")));

  const auto neighbours = neighbours_in(*this, *table.rows);
  if (!columns.time || neighbours.empty()) return;
  if (given == nullptr) coding.step = usual_step(neighbours, are_dates);
  const std::int64_t gaps = std::ranges::count_if(
      neighbours, [&](const auto& pair) { return !coding.step.leads(pair.first, pair.second); });
  notes.push_back("a step of time is " + coding.step.describe());
  if (gaps > 0) {
    notes.back() += fmt::format("; that is not so before {}, and windows run over such gaps",
                                count_of(gaps, "row"));
  }
}

}  // namespace covey::data
