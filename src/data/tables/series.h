#pragma once

#include <string>
#include <vector>

#include "data/tables/table.h"

namespace covey::data {

/// A table's rows as time series: group after group, each in the order of its times.
struct Series {
  struct Point {
    std::int64_t row;
    /// Without a column for it, the place within the group.
    double time;
    std::size_t group;
  };

  /// Orders the `chosen` rows, or all, as the table's options or a model's coding have it. Rows at
  /// the end of a group that have no target yet are left out.
  Series(const Table& table, const std::optional<Indices>& chosen, const TableCoding* given);

  /// Where the group of `point` ends.
  std::int64_t end_of(std::int64_t point) const { return ends[points[point].group]; }

  SeriesCoding coding;
  std::vector<Point> points;
  /// By group.
  std::vector<std::string> names;
  Indices ends;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

}  // namespace covey::data
