#pragma once

// What each column of a table is used for.

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "data/tables/cell_values.h"
#include "data/tables/header.h"

namespace covey::data {

struct ColumnPlan {
  /// The features in the order of "x", and then the targets.
  std::vector<BoundColumn> columns;
  /// Why each of the other columns is not among them, by its index.
  std::map<std::size_t, std::string> left_out = {};
  /// The indices of the columns of text.
  std::vector<std::size_t> text = {};
};

/// Decides by the options and by what the columns hold. Means and categories are left to be fitted.
ColumnPlan plan_columns(const Rows::Description& table, const Header& header,
                        std::span<const ColumnSurvey> surveys, const OpenOptions& options);

/// Finds the columns of a model's `coding`. The targets are left out unless all are there and hold
/// something.
ColumnPlan match_columns(const Header& header, std::span<const ColumnSurvey> surveys,
                         const TableCoding& coding);

}  // namespace covey::data
