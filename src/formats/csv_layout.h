#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace covey::formats {

/// Where the table lies in a file, and how its cells are separated.
struct CsvLayout {
  char delimiter = ',';
  /// Where the header starts: after any `sep=` line, title and blank rows.
  std::size_t header_offset = 0;
  /// How many rows that are not blank stand above it.
  std::size_t title_rows = 0;
  /// How many cells most rows have, empty ones at the end included.
  std::size_t usual_width = 0;
  /// Whether each row starts with a name for which the header has no cell, as R writes them.
  bool has_row_names = false;
};

/// Judges by the first rows of a file, which is all of `start` if `is_whole`. Gives nothing if it
/// needs to see more, or if the whole file is blank. Unless it `has_header`, the first row stands
/// for that.
std::optional<CsvLayout> find_csv_layout(std::string_view start, bool is_whole,
                                         std::optional<char> delimiter, bool has_header);

}  // namespace covey::formats
