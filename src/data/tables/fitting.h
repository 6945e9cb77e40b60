#pragma once

// Means, deviations and categories from some rows of a table, and what the user is told of them.

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "data/tables/column_plan.h"

namespace covey::data {

/// The most categories of a feature that get places of their own.
inline constexpr std::size_t kMostCategories = 256;

/// The values of one column.
struct ColumnStatistics {
  std::int64_t rows = 0;
  std::int64_t missing = 0;
  double mean = 0;
  /// Of the differences from the mean.
  double sum_of_squares = 0;
  /// Only so many categories are counted, so that memory stays bounded.
  std::unordered_map<std::string, std::int64_t> counts = {};
  bool has_uncounted = false;
};

/// Gathers the statistics of `columns`, which must outlive it, a row at a time.
class Gatherer {
 public:
  explicit Gatherer(std::span<const BoundColumn> columns);

  /// If it throws, nothing of the row has been counted.
  void add(const std::vector<std::string>& cells);

  const std::vector<ColumnStatistics>& statistics() const { return statistics_; }

 private:
  std::span<const BoundColumn> columns_;
  std::vector<ColumnStatistics> statistics_;
  std::vector<double> numbers_;
  std::vector<std::string> categories_;
};

/// Sets the column's mean and deviation, or its categories.
void fit_column(BoundColumn& column, const ColumnStatistics& statistics);

/// An aligned line for each column, in the table's order. Only features need `statistics`.
std::vector<std::string> describe_columns(const Header& header, const ColumnPlan& plan,
                                          std::span<const ColumnStatistics> statistics,
                                          const std::string& text_treatment);

}  // namespace covey::data
