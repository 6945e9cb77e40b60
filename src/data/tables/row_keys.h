#pragma once

// The times and groups that place a table's rows in a split, a series or a model.

#include <string>
#include <string_view>
#include <vector>

#include "data/sample_keys.h"
#include "data/tables/table.h"

namespace covey::data {

class RowKeys {
 public:
  /// Of one column, or of the dates in one and the times of day in a second.
  RowKeys(const Table& table, std::vector<BoundColumn> columns);

  /// A time; or a group's place among `names`. If the row has none, the error says that it is
  /// needed for `purpose`.
  double at(std::int64_t row, std::string_view purpose) const;

  const std::vector<std::string>& names() const { return typed_[0]->categories; }

 private:
  const Table& table_;
  std::vector<BoundColumn> columns_;
  std::vector<const TypedColumn*> typed_;
  std::vector<double> values_;
};

/// Those of `time`, and of `time_of_day` unless that is empty.
std::vector<BoundColumn> time_columns(const Table& table, const std::string& time,
                                      const std::string& time_of_day);

/// Those of `reader`, whose samples go by the numbers of the table's rows: in the column that the
/// `given` coding names, or without one the table's options.
std::optional<SampleGroups> groups_in(const Table& table, const std::optional<Preprocessing>& given,
                                      const SampleReader& reader);

}  // namespace covey::data
