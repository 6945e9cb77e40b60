#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "covey/pool.h"
#include "formats/csv_layout.h"
#include "formats/csv_record.h"
#include "formats/text_encoding.h"

namespace covey::formats {

/// What is left empty is found out.
struct CsvOptions {
  std::string delimiter = {};
  std::string encoding = {};
  /// Without one, the columns are "column_1", "column_2" and so on.
  bool has_header = true;
};

/// A CSV or TSV file, and an index of its rows that are not blank. Any number of
/// threads may read it. Errors name the file and the line.
class CsvFile {
 public:
  explicit CsvFile(const std::filesystem::path& path, const CsvOptions& options = {});

  /// Without padding, and without the empty ones at the end.
  const std::vector<std::string>& columns() const { return columns_; }
  std::int64_t row_count() const { return std::ssize(rows_); }
  bool has_header() const { return rows_[0].line != header_line_; }
  bool is_encoding_guessed() const { return text_.is_encoding_guessed(); }
  char delimiter() const { return layout_.delimiter; }

  /// For the user: what was assumed, and which rows were passed over.
  std::vector<std::string> notes() const;
  std::vector<std::string> warnings() const;

  /// Leaves a cell for each column in `cells`, or throws if the row is damaged.
  void read(std::int64_t row, std::vector<std::string>& cells) const;

  /// Gives each of some rows that is not damaged to `visit`, in order. It is much faster than
  /// `read`.
  void scan(
      std::int64_t first, std::int64_t count,
      const std::function<void(std::int64_t, std::span<const std::string_view>)>& visit) const;

  /// "a.csv:14".
  std::string place_of(std::int64_t row) const;

 private:
  struct RowStart {
    std::int64_t offset;
    std::int64_t line;
  };

  bool take_names(const CsvRecord& record, bool has_header);
  void index_rows(RowStart next, bool has_header);
  /// Indexes the rows from `next` on, on all cores, up to `end` or to the first that needs more
  /// than finding its line's end. Returns where it has stopped.
  RowStart index_plain_rows(RowStart next, std::int64_t end, const Pool& pool);
  std::int64_t length_of(std::int64_t row) const;

  /// What is wrong with a row; or nothing.
  std::string damage_in(std::int64_t row, const CsvRecord& record) const;

  TextFile text_;
  CsvLayout layout_;
  std::vector<std::string> columns_;
  std::int64_t header_line_ = 0;
  /// The most cells that a row may have, if those past the last column are empty.
  std::size_t widest_ = 0;
  bool ends_with_totals_ = false;
  /// Between other rows.
  std::int64_t blank_rows_ = 0;
  /// Rows of nothing but delimiters, after the last filled one.
  std::int64_t empty_last_rows_ = 0;
  std::int64_t first_blank_line_ = 0;
  /// Unlike a vector, it never holds twice its size while it grows.
  std::deque<RowStart> rows_;
};

/// The name of a column, counted from 0, in a file without a header.
std::string numbered_column(std::size_t index);

/// `text` as a cell of a file with commas: quoted if need be, and behind an apostrophe if a
/// spreadsheet would take it for a formula. Numbers such as -3 stay as they are.
std::string csv_cell(std::string_view text);

}  // namespace covey::formats
