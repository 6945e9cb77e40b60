#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace covey::formats {

struct CsvRecord {
  /// In bytes, with its line end.
  std::size_t length = 0;
  /// Whether it had to look at the end of the text, so that more text could change it.
  bool reaches_end = false;
  /// Such a record ends with the line on which the quote opens, so that the rest can still be read.
  bool has_open_quote = false;
};

/// Splits the first record of `text` into `cells`, as RFC 4180 has it, but that lines may end in
/// any way, padding may surround quotes, and quotes within a plain cell mean nothing. Line ends
/// within a cell become LF.
CsvRecord parse_csv_record(std::string_view text, char delimiter, std::vector<std::string>& cells);

/// `text` without the white space, no-break spaces and NULs around it.
std::string_view trimmed(std::string_view text);

/// The cells up to the last that holds more than padding.
std::size_t filled_width(const std::vector<std::string>& cells);

}  // namespace covey::formats
