#pragma once

// Means, deviations and categories from some rows of a table.

#include <cstdint>
#include <span>
#include <vector>

#include "data/tables/table.h"

namespace covey::data {

/// The most categories of a feature that get places of their own.
inline constexpr std::size_t kMostCategories = 256;
inline constexpr std::size_t kMostEmbeddedCategories = 20'000;

/// The values of one column in some rows.
struct ColumnStatistics {
  const TypedColumn* typed;
  std::int64_t rows = 0;
  std::int64_t missing = 0;
  double mean = 0;
  /// Of the differences from the mean.
  double sum_of_squares = 0;
  double lowest = 0;
  double highest = 0;
  /// How many lie far outside the range that a model's coding was fitted to.
  std::int64_t far_out = 0;
  /// For each category of `typed`, and then for the empty cell.
  std::vector<std::int64_t> counts = {};
  /// Of a feature that is being fitted, if the options ask for any.
  std::vector<NumberPart> parts = {};
  /// Of a column that is being fitted: its values in some of the rows, which are the same for all
  /// columns and are in a random order.
  std::vector<double> sample = {};
};

/// The values of training, if `coding` knows them, or else those within five deviations.
std::pair<double, double> range_of(const ColumnCoding& coding);

std::vector<ColumnStatistics> gather(const Table& table, std::span<const BoundColumn> columns,
                                     std::span<const std::int64_t> rows);

/// Sets the column's mean, deviation and parts, or its categories.
void fit_column(BoundColumn& column, const ColumnStatistics& statistics);

}  // namespace covey::data
