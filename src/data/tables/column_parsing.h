#pragma once

#include <span>
#include <vector>

#include "data/tables/cell_values.h"

namespace covey::data {

/// Whether the two give the same typed column.
bool are_parsed_alike(const BoundColumn& one, const BoundColumn& other);

/// The typed column for each of `columns`. Those that the survey has as numbers are made from
/// these, and all others in one pass over the rows.
std::vector<TypedColumn> parse_columns(const Rows& rows, const TableSurvey& survey,
                                       std::span<const BoundColumn> columns);

}  // namespace covey::data
