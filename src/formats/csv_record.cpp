#include "formats/csv_record.h"

#include <algorithm>

namespace covey::formats {
namespace {

bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }

class RecordParser {
 public:
  RecordParser(std::string_view text, char delimiter) : text_(text), delimiter_(delimiter) {}

  CsvRecord parse(std::vector<std::string>& cells) {
    std::size_t count = 0;
    std::size_t at = 0;
    for (;; ++at) {
      if (count == cells.size()) cells.emplace_back();
      at = read_cell(at, cells[count++]);
      if (at == text_.size() || text_[at] != delimiter_) break;
    }
    cells.resize(count);
    record_.length = std::min(text_.size(), at + (text_.substr(at, 2) == "\r\n" ? 2 : 1));
    record_.reaches_end |= record_.length == text_.size();
    return record_;
  }

 private:
  bool ends_cell(std::size_t at) const {
    return at == text_.size() || text_[at] == delimiter_ || is_line_end(text_[at]);
  }

  std::size_t skip_padding(std::size_t at) const {
    while (!ends_cell(at) && (text_[at] == ' ' || text_[at] == '\t')) ++at;
    return at;
  }

  /// Returns where the quote closes, or the end of the text.
  std::size_t read_quoted(std::size_t at, std::string& cell) const {
    cell.clear();
    for (; at < text_.size(); ++at) {
      const std::string_view pair = text_.substr(at, 2);
      if (pair == "\"\"" || pair == "\r\n") {
        ++at;
      } else if (text_[at] == '"') {
        break;
      }
      cell += text_[at] == '\r' ? '\n' : text_[at];
    }
    return at;
  }

  /// Returns where the cell ends.
  std::size_t read_cell(std::size_t start, std::string& cell) {
    std::size_t at = skip_padding(start);
    if (at < text_.size() && text_[at] == '"') {
      const std::size_t closing = read_quoted(at + 1, cell);
      const bool is_closed = closing < text_.size();
      const std::size_t end = is_closed ? skip_padding(closing + 1) : closing;
      record_.reaches_end |= end == text_.size();
      if (is_closed && ends_cell(end)) return end;
      // The likes of `"5" disk` are plain text. Any other quote here opens a later cell.
      if (!is_closed || cell.find(delimiter_) != std::string::npos ||
          cell.find('\n') != std::string::npos) {
        record_.has_open_quote = true;
        cell = '"';
        return std::min(text_.find_first_of("\r\n", at), text_.size());
      }
    }
    while (!ends_cell(at)) ++at;
    cell.assign(text_, start, at - start);
    return at;
  }

  std::string_view text_;
  char delimiter_;
  CsvRecord record_;
};

}  // namespace

CsvRecord parse_csv_record(std::string_view text, char delimiter, std::vector<std::string>& cells) {
  return RecordParser(text, delimiter).parse(cells);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  const auto is_padding = [](char letter) {
    return letter == ' ' || letter == '\0' || (letter >= '\t' && letter <= '\r');
  };
  while (!text.empty() && (is_padding(text.front()) || text.starts_with(kNoBreakSpace)))
    text.remove_prefix(is_padding(text.front()) ? 1 : 2);
  while (!text.empty() && (is_padding(text.back()) || text.ends_with(kNoBreakSpace)))
    text.remove_suffix(is_padding(text.back()) ? 1 : 2);
  return text;
}

std::size_t filled_width(const std::vector<std::string>& cells) {
  std::size_t width = cells.size();
  while (width > 0 && trimmed(cells[width - 1]).empty()) --width;
  return width;
}

}  // namespace covey::formats
