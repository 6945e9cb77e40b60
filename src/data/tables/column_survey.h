#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/edition.h"
#include "data/tables/rows.h"
#include "data/tables/tallies.h"
#include "data/tables/typed_column.h"

namespace covey::data {

/// How one column of one file writes its values. The next file may write them otherwise.
struct Notation {
  Rows::Decimal decimal = Rows::Decimal::point;
  DateOrder date_order = DateOrder::unknown;
  std::string date_format = {};

  bool operator==(const Notation&) const = default;
};

/// What all cells of a column are, but for a few typos.
enum class Content : std::uint8_t {
  nothing,
  numbers,
  /// Numbers that all have the same unit.
  measures,
  dates,
  clocks,
  booleans,
  pictures,
  /// Also any mixture of the others.
  words,
};

/// What is known of a column from all its cells.
struct ColumnSurvey {
  Content content = Content::nothing;
  Notation notation = {};
  /// Of measures.
  std::string unit = {};
  /// How many cells are not missing, and how many of those are bare numbers.
  std::int64_t filled = 0;
  std::int64_t numbers = 0;
  /// Whether its numbers or measures are whole and few, as labels are, or its clocks few.
  bool has_labels = false;
  /// Whether it holds each whole number of a range once.
  bool is_running_number = false;
  /// Whether hardly any of its words occurs twice.
  bool has_unique_words = false;
  /// Whether it has one value, and empty cells.
  bool is_flag = false;
  /// Whether it holds whole numbers with zeros in front, as postcodes are.
  bool is_padded_code = false;
  bool has_short_years = false;
  /// Of numbers that have different signs, such as "$ and €". Otherwise "".
  std::string mixed_signs = {};
  /// Of words that are partly numbers or dates: which, and the first cell that is not. Otherwise
  /// "".
  std::string mixture = {};
  /// Whether that is a mixture with dates, and not with numbers.
  bool is_partly_dates = false;
  /// Whether those are most of them, and of many values, so that categories will lose much.
  bool is_mostly_values = false;

  /// The cells as numbers, if each is a plain one that `f32` can hold, or is missing.
  std::optional<TypedColumn> as_numbers = std::nullopt;
  /// Whether a number says less than its cell, as for "007" or for twenty digits.
  bool has_codes = false;

  bool is_numeric() const { return content == Content::numbers || content == Content::measures; }
};

struct TableSurvey {
  std::vector<ColumnSurvey> columns;
  /// In rising order.
  std::vector<std::int64_t> damaged_rows;
};

struct SurveyOptions {
  Rows::Decimal decimal;
  /// For each column, one that it may have, or "".
  std::vector<std::string> date_formats;
  /// Whether a column holds dates if it has a format, even if that does not fit its cells.
  bool are_formats_binding;
  Edition edition;
};

/// Goes through all rows once, or twice if a column has other cells than plain numbers.
TableSurvey survey_table(const Rows& rows, const SurveyOptions& options);

}  // namespace covey::data
