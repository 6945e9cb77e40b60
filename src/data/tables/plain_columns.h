#pragma once

// The columns that hold nothing but numbers as programs write them, and missing cells. Most do, so
// they are found and parsed first, on all cores.

#include <optional>
#include <span>
#include <vector>

#include "data/tables/rows.h"
#include "data/tables/tallies.h"
#include "data/tables/typed_column.h"

namespace covey::data {

struct PlainColumn {
  NumberTally tally;
  /// With a decimal point.
  TypedColumn numbers;
};

struct PlainColumns {
  /// For each of those that were wanted; nothing if it has another kind of cell.
  std::vector<std::optional<PlainColumn>> columns;
  /// In rising order.
  std::vector<std::int64_t> damaged_rows;
};

PlainColumns read_plain_columns(const Rows& rows, std::span<const std::size_t> wanted);

}  // namespace covey::data
