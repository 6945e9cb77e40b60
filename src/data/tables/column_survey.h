#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "data/tables/rows.h"

namespace covey::data {

enum class DateOrder : std::uint8_t { unknown, day_first, month_first };

/// How one column of one file writes its values. It is no part of a coding, since the next file may
/// write them otherwise.
struct Notation {
  Rows::Decimal decimal = Rows::Decimal::point;
  DateOrder date_order = DateOrder::unknown;
};

/// What sorts of cells a column holds.
struct ColumnSurvey {
  /// All that are not missing.
  std::int64_t filled = 0;
  std::int64_t numbers = 0;
  std::int64_t dates = 0;
  std::int64_t booleans = 0;
  /// Whether its numbers are whole and few, as labels are.
  bool has_labels = false;
  /// Whether it holds each whole number of a range once.
  bool is_running_number = false;
  /// Whether hardly any of its words occurs twice.
  bool has_unique_words = false;
  /// Whether it holds many numbers with units, which are neither categories nor an id.
  bool has_measurements = false;
  Notation notation = {};

  /// A few stray words do not change what a column is.
  bool is_numeric() const { return has_measurements || (numbers > 0 && 2 * numbers >= filled); }
  bool is_dates() const { return dates > 0 && 2 * dates >= filled; }
};

/// Looks at every row that can be read.
std::vector<ColumnSurvey> survey_columns(const Rows& rows, Rows::Decimal decimal);

}  // namespace covey::data
