#pragma once

// What each column of a table is used for.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/tables/table.h"

namespace covey::data {

struct ColumnRoles {
  /// In the order of "x".
  std::vector<BoundColumn> features = {};
  std::vector<BoundColumn> targets = {};
  /// Why each of the other columns is not among them, by its index.
  std::map<std::size_t, std::string> left_out = {};
  /// The indices of the columns of text, of pictures and of the id.
  std::vector<std::size_t> text = {};
  std::optional<std::size_t> image = std::nullopt;
  std::optional<std::size_t> id = std::nullopt;
  std::vector<std::string> warnings = {};
  /// None or one.
  std::vector<BoundColumn> weights = {};
  /// As in `TableCoding`.
  bool has_labels = false;
};

/// Decides by the options and by what the columns hold. Means and categories are left to be fitted.
ColumnRoles assign_roles(const Table& table);

/// Finds the columns of a model's `coding`. The targets are left out unless all are there and hold
/// something.
ColumnRoles match_columns(const Table& table, const TableCoding& coding, bool is_from_elsewhere);

/// Where the cells do not show how they are written, it is as in training.
Notation notation_after(Notation own, std::optional<bool> had_day_first,
                        const std::string& date_format);

}  // namespace covey::data
