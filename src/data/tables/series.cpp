#include "data/tables/series.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/fail.h"
#include "base/wording.h"
#include "data/arrays/sliding_windows.h"
#include "data/tables/column_roles.h"
#include "data/tables/row_keys.h"

namespace covey::data {
namespace {

/// The columns that place a row, and those that show whether it has happened yet.
struct SeriesColumns {
  std::optional<BoundColumn> group = std::nullopt;
  std::vector<BoundColumn> time = {};
  std::vector<BoundColumn> targets = {};
};

SeriesColumns find_series_columns(const Table& table, SeriesCoding& coding,
                                  const TableCoding* given) {
  std::vector<std::string> targets =
      given != nullptr ? std::vector<std::string>() : table.options.target;
  if (given != nullptr) {
    for (const ColumnCoding& target : given->targets) targets.push_back(target.name);
    std::vector<std::string> needed = {coding.group, coding.time, coding.time_of_day};
    std::erase(needed, "");
    needed.insert(needed.end(), targets.begin(), targets.end());
    table.header.require_all(needed);
  }
  SeriesColumns columns;
  for (const std::string& name : targets)
    columns.targets.emplace_back(table.key_column("target", name)).coding.kind = ColumnKind::number;
  if (!coding.group.empty()) {
    columns.group = table.key_column("group", coding.group);
    columns.group->is_literal = true;  // "NA" may be North America.
    coding.group = table.header.name(columns.group->index);
  }
  if (coding.time.empty()) return columns;
  columns.time = time_columns(table, coding.time, coding.time_of_day);
  BoundColumn& time = columns.time.front();
  coding.time = time.coding.name;
  if (columns.time.size() > 1) coding.time_of_day = columns.time[1].coding.name;
  time.notation = notation_after(time.notation, coding.had_day_first, coding.date_format);
  coding.date_format = time.notation.date_format;
  if (!coding.date_format.empty()) time.coding.kind = ColumnKind::date;
  const DateOrder order = time.notation.date_order;
  if (order == DateOrder::day_first || order == DateOrder::month_first)
    coding.had_day_first = order == DateOrder::day_first;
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

/// For each row, whether all its targets are filled in, if only with something bad.
std::vector<bool> find_targets(const Table& table, const std::vector<BoundColumn>& targets) {
  std::vector<bool> has_all(table.rows->description().count, true);
  for (const TypedColumn* typed : table.typed(targets)) {
    std::vector<double> values = typed->values();
    for (const std::int64_t row : typed->bad_rows) values[row] = 0;
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (std::isnan(values[row])) has_all[row] = false;
    }
  }
  return has_all;
}

/// No option skips a row whose place is unknown, since windows would close up over it unnoticed.
std::vector<SeriesRow> read_series_rows(const Table& table, const std::optional<Indices>& chosen,
                                        const SeriesColumns& columns,
                                        std::vector<std::string>& names) {
  const std::vector<bool> has_targets = find_targets(table, columns.targets);
  const std::vector<bool> is_damaged = table.bad_rows({});
  std::optional<RowKeys> groups;
  std::optional<RowKeys> times;
  if (columns.group) groups.emplace(table, std::vector{*columns.group});
  if (!columns.time.empty()) times.emplace(table, columns.time);
  std::vector<SeriesRow> found(chosen ? chosen->size() : has_targets.size());
  std::map<std::size_t, std::size_t> numbers;
  Indices counts;
  for (std::int64_t index = 0; index < std::ssize(found); ++index) {
    const std::int64_t row = chosen ? (*chosen)[index] : index;
    if (is_damaged[row]) table.check_row(row, {});
    const auto key = static_cast<std::size_t>(groups ? groups->at(row, "a window") : 0);
    const std::size_t group = numbers.emplace(key, numbers.size()).first->second;
    if (group == names.size()) names.push_back(groups ? groups->names()[key] : "");
    counts.resize(names.size());
    const double time = times ? times->at(row, "a window") : static_cast<double>(counts[group]++);
    found[index] = {{row, time, group}, has_targets[row]};
  }
  std::ranges::stable_sort(found, {}, [](const SeriesRow& each) {
    return std::pair(each.point.group, each.point.time);
  });
  return found;
}

/// Of rows with one time, as when clocks go back in autumn, only the first can stay.
void settle_repeats(Series& series, std::vector<SeriesRow>& rows, const Table& table) {
  const auto are_at_once = [](const SeriesRow& one, const SeriesRow& other) {
    return one.point.group == other.point.group && one.point.time == other.point.time;
  };
  const auto earlier = std::ranges::adjacent_find(rows, are_at_once);
  if (earlier == rows.end()) return;
  const std::string problem =
      fmt::format("{}: it has the same {} as {}", table.rows->place_of(earlier[1].point.row),
                  in_quotes(series.coding.time), table.rows->place_of(earlier->point.row));
  if (table.options.on_error == OnError::fail) {
    fail<DataError>(
        "{}; {}. If another column has the time of day, give both as data.time; to keep only the "
        "first row of each time, set data.on_error = \"skip\"",
        problem,
        series.coding.group.empty()
            ? "if there are several series, name the column that tells them apart as group"
            : "each series needs one row for a time");
  }
  const auto repeats = std::ranges::unique(rows, are_at_once);
  series.warnings.push_back(fmt::format("skipped {} with the time of another; the first: {}",
                                        count_of(std::ssize(repeats), "row"), problem));
  rows.erase(repeats.begin(), repeats.end());
}

std::vector<std::pair<double, double>> neighbours_in(const Series& series) {
  std::vector<std::pair<double, double>> neighbours;
  for (std::size_t i = 1; i < series.points.size(); ++i) {
    const Series::Point& earlier = series.points[i - 1];
    const Series::Point& later = series.points[i];
    if (earlier.group == later.group) neighbours.emplace_back(earlier.time, later.time);
  }
  return neighbours;
}

/// Without the rows at the end of each group that have no target yet.
std::vector<SeriesRow> without_future(const std::vector<SeriesRow>& rows) {
  std::vector<SeriesRow> past;
  for (auto first = rows.begin(); first != rows.end();) {
    const std::size_t group = first->point.group;
    const auto end = std::find_if(first, rows.end(),
                                  [&](const SeriesRow& row) { return row.point.group != group; });
    auto last = end;
    while (last != first && !last[-1].has_target) --last;
    past.insert(past.end(), first, last);
    first = end;
  }
  return past;
}

}  // namespace

Series::Series(const Table& table, const std::optional<Indices>& chosen, const TableCoding* given)
    : coding(given != nullptr
                 ? *given->series
                 : SeriesCoding{*table.options.window, table.options.group, table.options.time}) {
  check_window(coding.window);
  if (given == nullptr) {
    coding.time_of_day = table.options.time_of_day;
    if (coding.group.empty()) coding.group = table.options.per;
  }
  const SeriesColumns columns = find_series_columns(table, coding, given);
  std::vector<SeriesRow> rows = read_series_rows(table, chosen, columns, names);
  const bool are_dates = !columns.time.empty() && settle_times(rows, columns.time[0], table, given);
  const std::int64_t count = std::ssize(rows);
  rows = without_future(rows);
  if (count > std::ssize(rows)) {
    notes.push_back(fmt::format("left out {} without a target at the end of a series",
                                count_of(count - std::ssize(rows), "row")));
  }
  settle_repeats(*this, rows, table);
  ends.resize(names.size());
  for (const SeriesRow& row : rows) {
    points.push_back(row.point);
    ++ends[row.point.group];
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());

  const auto neighbours = neighbours_in(*this);
  if (columns.time.empty() || neighbours.empty()) return;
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
