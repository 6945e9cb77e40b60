#pragma once

// A cell's value in a column of a known kind. Errors name the column and the cell's text, and the
// caller adds the row.

#include <cstddef>
#include <string>
#include <string_view>

#include "covey/error.h"
#include "data/tables/coding.h"
#include "data/tables/column_survey.h"

namespace covey::data {

/// A cell can be read in two ways. The row is not damaged, so this is never skipped.
class AmbiguityError : public DataError {
 public:
  using DataError::DataError;
};

/// A coding, and where and how one table holds its column.
struct BoundColumn {
  ColumnCoding coding;
  std::size_t index = 0;
  Notation notation = {};
  bool is_target = false;
  /// Whether "NA" and the like are values.
  bool is_literal = false;
  /// Whether the coding comes from a model, so that no option can change it any more.
  bool is_fixed = false;
  /// Whether it was fitted to another table, in which "1234" may have been "01234".
  bool is_from_elsewhere = false;
  /// Of the rows' weights, which are read as a target is, and must not be negative.
  bool is_weight = false;
};

/// Of any kind but a category. NaN if a feature is missing; a missing target is an error.
double number_in(std::string_view cell, const BoundColumn& column);

/// "" if a feature is missing; a missing target is an error.
std::string category_in(std::string_view cell, const BoundColumn& column);

/// How a number is spelt as a category.
std::string category_of(double number);

}  // namespace covey::data
