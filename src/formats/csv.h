#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "formats/csv_layout.h"
#include "formats/text_encoding.h"

namespace covey::formats {

/// What is left empty is found out.
struct CsvOptions {
  std::string delimiter = {};
  std::string encoding = {};
};

/// A CSV or TSV file with a header, and an index of its rows that are not blank. Any number of
/// threads may read it. Errors name the file and the line.
class CsvFile {
 public:
  explicit CsvFile(const std::filesystem::path& path, const CsvOptions& options = {});

  /// Without padding, and without the empty ones at the end.
  const std::vector<std::string>& columns() const { return columns_; }
  std::int64_t row_count() const { return std::ssize(rows_); }
  bool is_encoding_guessed() const { return text_.is_encoding_guessed(); }
  char delimiter() const { return layout_.delimiter; }

  /// What was assumed or passed over, for the user.
  std::vector<std::string> notes() const;

  /// Leaves a cell for each column in `cells`, or throws if the row is damaged.
  void read(std::int64_t row, std::vector<std::string>& cells) const;

  /// "a.csv:14".
  std::string place_of(std::int64_t row) const;

 private:
  struct RowStart {
    std::int64_t offset;
    std::int64_t line;
  };

  void index_rows(RowStart next);

  TextFile text_;
  CsvLayout layout_;
  std::vector<std::string> columns_;
  std::int64_t header_line_ = 0;
  /// The most cells that a row may have, if those past the last column are empty.
  std::size_t widest_ = 0;
  bool ends_with_totals_ = false;
  /// Unlike a vector, it never holds twice its size while it grows.
  std::deque<RowStart> rows_;
};

/// `text` as a cell of a file with commas: quoted if need be, and behind an apostrophe if a
/// spreadsheet would take it for a formula. Numbers such as -3 stay as they are.
std::string csv_cell(std::string_view text);

}  // namespace covey::formats
