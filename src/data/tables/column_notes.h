#pragma once

// What the user is told of a table's columns. `statistics` are those of the features in `roles`.

#include <span>
#include <string>
#include <vector>

#include "data/tables/column_roles.h"
#include "data/tables/fitting.h"

namespace covey::data {

/// An aligned line for each column, in the table's order.
std::vector<std::string> describe_columns(const Table& table, const ColumnRoles& roles,
                                          std::span<const ColumnStatistics> statistics,
                                          const std::string& text_treatment);

/// A warning for each feature of a model whose cells are unlike those of its training.
std::vector<std::string> describe_surprises(const ColumnRoles& roles,
                                            std::span<const ColumnStatistics> statistics);

}  // namespace covey::data
