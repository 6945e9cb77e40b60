#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace covey::formats {

/// One record after another, split as RFC 4180 has it, but that lines may end in any way, padding
/// may surround quotes, and quotes within a plain cell mean nothing. Line ends within a cell become
/// LF.
class CsvRecord {
 public:
  explicit CsvRecord(char delimiter) : delimiter_(delimiter) {}

  /// Becomes the first record of `text`.
  void parse(std::string_view text);

  /// The same, and faster where little follows the record.
  void parse_first_of_few(std::string_view text);

  /// They last as long as the text does, and until the next `parse`.
  std::span<const std::string_view> cells() const { return {cells_.data(), width_}; }

  /// How many cells there are up to the last that holds more than padding.
  std::size_t filled_width() const;

  /// In bytes, with its line end.
  std::size_t length() const { return length_; }

  /// Whether it had to look at the end of the text, so that more text could change it.
  bool reaches_end() const { return reaches_end_; }

  /// Such a record ends with the line on which the quote opens, so that the rest can still be read.
  bool has_open_quote() const { return has_open_quote_; }

 private:
  bool ends_cell(std::size_t at) const;
  std::size_t skip_padding(std::size_t at) const;
  std::size_t read_quoted(std::size_t start, std::string_view& cell);
  std::size_t read_cell(std::size_t start);

  char delimiter_;
  std::string_view text_;
  /// The first `width_` are the record's, and the rest is room for a wider one.
  std::vector<std::string_view> cells_;
  std::size_t width_ = 0;
  /// The cells that differ from how they are written.
  std::deque<std::string> unescaped_;
  std::size_t length_ = 0;
  bool reaches_end_ = false;
  bool has_open_quote_ = false;
};

/// The length of the first line of `text` with its LF or CRLF, if it has no quote and so is a whole
/// record; or else 0.
std::size_t plain_line_length(std::string_view text);

std::string_view without_padding(std::string_view text);

/// `text` without the white space, no-break spaces and NULs around it.
inline std::string_view trimmed(std::string_view text) {
  const auto is_visible = [](unsigned char byte) { return byte > ' ' && byte < 0x80; };
  const bool is_bare = !text.empty() && is_visible(text.front()) && is_visible(text.back());
  return is_bare ? text : without_padding(text);
}

}  // namespace covey::formats
