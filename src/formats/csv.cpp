#include "formats/csv.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/fail.h"
#include "base/wording.h"
#include "formats/csv_record.h"

namespace covey::formats {
namespace {

constexpr std::int64_t kWindowBytes = 1 << 18;
constexpr std::int64_t kLongestRow = 1 << 30;

std::optional<char> to_delimiter(const std::string& given) {
  if (given.empty()) return std::nullopt;
  if (given == "\\t" || given == "tab") return '\t';
  if (given.size() > 1 || given.find_first_of("\"\r\n") == 0) {
    fail<ArgumentError>(R"(delimiter is "{}", but must be one character, such as ";" or "\t")",
                        given);
  }
  return given[0];
}

CsvLayout read_layout(const TextFile& text, std::optional<char> delimiter) {
  std::string buffer;
  for (std::int64_t count = kWindowBytes; count <= kLongestRow; count *= 4) {
    const bool is_whole = count >= text.size() || count == kLongestRow;
    if (const auto layout = find_csv_layout(text.read(0, count, buffer), is_whole, delimiter))
      return *layout;
    if (is_whole) break;
  }
  fail<DataError>("{}: the file is empty; expected a header and rows", text.name());
}

bool is_label_of_totals(const std::vector<std::string>& cells) {
  constexpr auto kLabels = std::array<std::string_view, 7>{"total", "totals", "grand total", "sum",
                                                           "summe", "gesamt", "totale"};
  const auto first = std::ranges::find_if(cells, [](const auto& cell) { return !cell.empty(); });
  if (first == cells.end()) return false;
  std::string_view text = trimmed(*first);
  if (text.ends_with(':')) text.remove_suffix(1);
  return std::ranges::any_of(kLabels, [&](std::string_view label) {
    return text.size() == label.size() && strncasecmp(text.data(), label.data(), text.size()) == 0;
  });
}

bool is_plain_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(value);
}

}  // namespace

CsvFile::CsvFile(const std::filesystem::path& path, const CsvOptions& options)
    : text_(path, options.encoding), layout_(read_layout(text_, to_delimiter(options.delimiter))) {
  std::string buffer;
  const auto offset = static_cast<std::int64_t>(layout_.header_offset);
  header_line_ = 1 + count_line_ends(text_.read(0, offset, buffer));
  index_rows({offset, header_line_});
  if (rows_.empty()) {
    fail<DataError>("{}:{}: there are no rows below this header", text_.name(), header_line_);
  }
}

void CsvFile::index_rows(RowStart next) {
  std::string buffer;
  std::string_view window;
  std::vector<std::string> cells;
  std::int64_t rows_of_totals = 0;
  while (next.offset < text_.size()) {
    const CsvRecord record = parse_csv_record(window, layout_.delimiter, cells);
    if (record.reaches_end && next.offset + std::ssize(window) < text_.size()) {
      if (std::ssize(window) >= kLongestRow) {
        fail<DataError>("{}:{}: this row is longer than the limit of 1 GiB; is a quote left open?",
                        text_.name(), next.line);
      }
      window = text_.read(next.offset,
                          std::clamp(2 * std::ssize(window), kWindowBytes, kLongestRow), buffer);
      continue;
    }
    if (next.line == header_line_) {
      if (record.has_open_quote)
        fail<DataError>("{}:{}: a quote in the header is never closed", text_.name(), next.line);
      widest_ = std::max(cells.size(), layout_.usual_width);
      cells.resize(filled_width(cells));
      for (const std::string& cell : cells) columns_.emplace_back(trimmed(cell));
    } else if (filled_width(cells) > 0 || (columns_.size() == 1 && window.starts_with("\"\""))) {
      // Quotes are how a table of one column tells an empty cell from a blank line.
      rows_.push_back(next);
      const bool is_labelled = is_label_of_totals(cells);
      rows_of_totals += is_labelled ? 1 : 0;
      ends_with_totals_ = is_labelled && rows_of_totals == 1 && rows_.size() > 2;
    }
    next.offset += static_cast<std::int64_t>(record.length);
    next.line += count_line_ends(window.substr(0, record.length));
    window.remove_prefix(record.length);
  }
}

std::vector<std::string> CsvFile::notes() const {
  std::vector<std::string> notes;
  if (text_.is_encoding_guessed())
    notes.emplace_back("read as Windows-1252, since it is not UTF-8; data.encoding sets another");
  if (layout_.title_rows > 0) {
    notes.push_back(fmt::format("passed over {} above the header on line {}",
                                count_of(static_cast<std::int64_t>(layout_.title_rows), "row"),
                                header_line_));
  }
  return notes;
}

void CsvFile::read(std::int64_t row, std::vector<std::string>& cells) const {
  const bool is_last = row + 1 == row_count();
  const std::int64_t length = (is_last ? text_.size() : rows_[row + 1].offset) - rows_[row].offset;
  std::string buffer;
  const std::string_view text =
      text_.read(rows_[row].offset, std::min(length, kLongestRow), buffer);
  if (parse_csv_record(text, layout_.delimiter, cells).has_open_quote) {
    fail<DataError>(
        "{}: a quote that opens cell {} is never closed; close it, and double any "
        "quote within a quoted cell",
        place_of(row), cells.size());
  }
  if (is_last && ends_with_totals_) {
    fail<DataError>(
        "{}: the last row looks like totals, not data; delete it, or set "
        "data.on_error = \"skip\" to go on without it",
        place_of(row));
  }
  const bool is_short = cells.size() < columns_.size();
  if (is_short || cells.size() > widest_ || filled_width(cells) > columns_.size()) {
    fail<DataError>(
        "{}: this row has {}, but the header on line {} has {}; {}, or set data.delimiter if it "
        "is not \"{}\"",
        place_of(row), count_of(std::ssize(cells), "cell"), header_line_,
        count_of(std::ssize(columns_), "name"),
        is_short ? "complete the row" : "name every column, quote cells that hold the delimiter",
        layout_.delimiter == '\t' ? "\\t" : std::string(1, layout_.delimiter));
  }
  cells.resize(columns_.size());
}

std::string CsvFile::place_of(std::int64_t row) const {
  return fmt::format("{}:{}", text_.name(), rows_[row].line);
}

std::string csv_cell(std::string_view text) {
  const bool is_formula = (trimmed(text).find_first_of("=+-@") == 0 && !is_plain_number(text)) ||
                          text.starts_with('\t') || text.starts_with('\r');
  std::string cell = is_formula ? "'" : "";
  // A spreadsheet may cut at semicolons or tabs too, and so start a cell within this one.
  if (text.find_first_of(",;\t\"\r\n") == std::string_view::npos && trimmed(text) == text)
    return cell.append(text);
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return '"' + cell + '"';
}

}  // namespace covey::formats
