#include "formats/csv.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/fail.h"
#include "base/integers.h"
#include "base/wording.h"
#include "base/workers.h"

namespace covey::formats {
namespace {

constexpr std::int64_t kWindowBytes = 1 << 18;
/// A scan is of a block of rows, and should read little beyond it.
constexpr std::int64_t kScanBytes = 1 << 16;
constexpr std::int64_t kLongestRow = 1 << 30;
/// Threads look so far ahead for plain rows, which is in vain from the first other row on.
constexpr std::int64_t kLookaheadBytes = 16 * kWindowBytes;

std::optional<char> to_delimiter(const std::string& given) {
  if (given.empty()) return std::nullopt;
  if (given == "\\t" || given == "tab") return '\t';
  if (given.size() > 1 || given.find_first_of("\"\r\n") == 0) {
    fail<ArgumentError>(R"(delimiter is "{}", but must be one character, such as ";" or "\t")",
                        given);
  }
  return given[0];
}

CsvLayout read_layout(const TextFile& text, const CsvOptions& options) {
  const std::optional<char> delimiter = to_delimiter(options.delimiter);
  std::string buffer;
  for (std::int64_t count = kWindowBytes; count <= kLongestRow; count *= 4) {
    const bool is_whole = count >= text.size() || count == kLongestRow;
    if (const auto layout =
            find_csv_layout(text.read(0, count, buffer), is_whole, delimiter, options.has_header))
      return *layout;
    if (is_whole) break;
  }
  fail<DataError>("{}: the file is empty; expected a header and rows", text.name());
}

bool is_label_of_totals(std::span<const std::string_view> cells) {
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

/// The length of the first line of `text` if it is a row without quotes that is neither blank nor
/// one of totals; or else 0. Most rows are, and need not be split to be indexed.
std::size_t plain_row_length(std::string_view text, char delimiter) {
  const std::string_view line = text.substr(0, plain_line_length(text));
  const std::string_view first = trimmed(line.substr(0, line.find(delimiter)));
  const bool may_be_word = !first.empty() && first.front() > '9';
  return first.empty() || (may_be_word && is_label_of_totals({&first, 1})) ? 0 : line.size();
}

/// The plain rows that follow one another from the first line that starts in some bytes of a file.
/// That line may be within quotes, which only the rows before it can tell.
struct PlainRun {
  std::int64_t offset = 0;
  std::vector<std::int32_t> lengths;

  void find(const TextFile& text, std::int64_t first, std::int64_t count, char delimiter,
            std::string& buffer) {
    constexpr std::int64_t kRoomForLastLine = 1 << 14;
    const std::string_view window = text.read(first - 1, count + kRoomForLastLine, buffer);
    std::size_t at = std::min(window.find('\n'), window.size() - 1) + 1;
    offset = first - 1 + static_cast<std::int64_t>(at);
    while (std::cmp_less_equal(at, count)) {
      const std::size_t length = plain_row_length(window.substr(at), delimiter);
      if (length == 0) break;
      lengths.push_back(static_cast<std::int32_t>(length));
      at += length;
    }
  }
};

bool is_plain_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() && std::isfinite(value);
}

}  // namespace

CsvFile::CsvFile(const std::filesystem::path& path, const CsvOptions& options)
    : text_(path, options.encoding), layout_(read_layout(text_, options)) {
  std::string buffer;
  const auto offset = static_cast<std::int64_t>(layout_.header_offset);
  header_line_ = 1 + count_line_ends(text_.read(0, offset, buffer));
  index_rows({offset, header_line_}, options.has_header);
  if (rows_.empty()) {
    fail<DataError>("{}:{}: there are no rows below this header", text_.name(), header_line_);
  }
}

/// Names the columns, and returns whether the first `record` is a header.
bool CsvFile::take_names(const CsvRecord& record, bool has_header) {
  const std::span cells = record.cells().first(record.filled_width());
  widest_ = std::max(record.cells().size(), layout_.usual_width);
  // A program may have written out the names that such a file's columns get.
  if (!has_header && trimmed(cells[0]) != numbered_column(0)) {
    while (columns_.size() < layout_.usual_width)
      columns_.push_back(numbered_column(columns_.size()));
    return false;
  }
  if (record.has_open_quote())
    fail<DataError>("{}:{}: a quote in the header is never closed", text_.name(), header_line_);
  if (layout_.has_row_names) columns_.emplace_back();
  for (const std::string_view cell : cells) columns_.emplace_back(trimmed(cell));
  return true;
}

CsvFile::RowStart CsvFile::index_plain_rows(RowStart next, std::int64_t end, const Pool& pool) {
  const Pieces windows{end - next.offset, kWindowBytes};
  std::vector<PlainRun> runs(windows.count());
  std::vector<std::string> buffers(pool.workers());
  pool.state().for_each_tile(windows.count(), [&](std::int64_t i, int seat) {
    runs[i].find(text_, next.offset + windows.first(i), windows.length(i), layout_.delimiter,
                 buffers[seat]);
  });
  for (const PlainRun& run : runs) {
    if (run.offset != next.offset) break;
    for (const std::int32_t length : run.lengths) {
      rows_.push_back(next);
      next = {next.offset + length, next.line + 1};
    }
  }
  return next;
}

void CsvFile::index_rows(RowStart next, bool has_header) {
  std::string buffer;
  std::string_view window;
  CsvRecord record(layout_.delimiter);
  std::int64_t rows_of_totals = 0;
  std::int64_t blanks = 0;
  bool follows_line_feed = false;
  const Pool pool = pool_for(text_.size() / kWindowBytes);
  std::int64_t looked_ahead_to = 0;
  const auto count_row = [&](bool is_labelled) {
    rows_of_totals += is_labelled ? 1 : 0;
    ends_with_totals_ = is_labelled && rows_of_totals == 1 && rows_.size() > 2;
    blank_rows_ = blanks;
    empty_last_rows_ = 0;
  };
  const auto pass = [&](std::size_t length, std::int64_t lines) {
    next = {next.offset + static_cast<std::int64_t>(length), next.line + lines};
    follows_line_feed = window[length - 1] == '\n';
    window.remove_prefix(length);
  };
  while (next.offset < text_.size()) {
    const bool may_be_plain = follows_line_feed && !rows_.empty();
    if (const auto length = may_be_plain ? plain_row_length(window, layout_.delimiter) : 0) {
      rows_.push_back(next);
      count_row(false);
      pass(length, 1);
      if (next.offset < looked_ahead_to) continue;
      looked_ahead_to = std::min(next.offset + kLookaheadBytes, text_.size());
      next = index_plain_rows(next, looked_ahead_to, pool);
      window = {};
      continue;
    }
    record.parse(window);
    if (record.reaches_end() && next.offset + std::ssize(window) < text_.size()) {
      if (std::ssize(window) >= kLongestRow) {
        fail<DataError>("{}:{}: this row is longer than the limit of 1 GiB; is a quote left open?",
                        text_.name(), next.line);
      }
      window = text_.read(next.offset,
                          std::clamp(2 * std::ssize(window), kWindowBytes, kLongestRow), buffer);
      continue;
    }
    // Quotes are how a table of one column tells an empty cell from a blank line.
    if (record.filled_width() == 0 && (columns_.size() != 1 || !window.starts_with("\"\""))) {
      if (blanks++ == 0) first_blank_line_ = next.line;
      empty_last_rows_ += static_cast<int>(record.cells().size() > 1);
    } else if (next.line != header_line_ || !take_names(record, has_header)) {
      rows_.push_back(next);
      count_row(is_label_of_totals(record.cells()));
    }
    pass(record.length(), count_line_ends(window.substr(0, record.length())));
  }
}

std::vector<std::string> CsvFile::notes() const {
  std::vector<std::string> notes;
  if (text_.is_encoding_guessed())
    notes.emplace_back("read as Windows-1252, since it is not UTF-8; data.encoding sets another");
  if (layout_.has_row_names)
    notes.emplace_back("the header is a cell short, so the first column is taken for row names");
  return notes;
}

std::vector<std::string> CsvFile::warnings() const {
  std::vector<std::string> warnings;
  if (layout_.title_rows > 0) {
    warnings.push_back(fmt::format("passed over {} above the header on line {}",
                                   count_of(static_cast<std::int64_t>(layout_.title_rows), "row"),
                                   header_line_));
  }
  if (blank_rows_ > 0) {
    warnings.push_back(fmt::format("passed over {} between others, the first on line {}",
                                   count_of(blank_rows_, "blank row"), first_blank_line_));
  }
  if (empty_last_rows_ > 0) {
    warnings.push_back(
        fmt::format("passed over {} of empty cells at the end", count_of(empty_last_rows_, "row")));
  }
  return warnings;
}

std::int64_t CsvFile::length_of(std::int64_t row) const {
  const std::int64_t end = row + 1 == row_count() ? text_.size() : rows_[row + 1].offset;
  return std::min(end - rows_[row].offset, kLongestRow);
}

std::string CsvFile::damage_in(std::int64_t row, const CsvRecord& record) const {
  const std::size_t width = record.cells().size();
  if (record.has_open_quote()) {
    return fmt::format(
        "a quote that opens cell {} is never closed; close it, and double any quote within a "
        "quoted cell",
        width);
  }
  if (row + 1 == row_count() && ends_with_totals_) {
    return "the last row looks like totals, not data; delete it, or set data.on_error = \"skip\" "
           "to go on without it";
  }
  const bool is_short = width < columns_.size();
  if (!is_short && width <= widest_ && record.filled_width() <= columns_.size()) return "";
  const std::string expected =
      !has_header()
          ? fmt::format("most have {}", columns_.size())
          : fmt::format("the header on line {} has {}", header_line_,
                        count_of(std::ssize(columns_) - (layout_.has_row_names ? 1 : 0), "name"));
  return fmt::format(
      "this row has {}, but {}; {}, set data.delimiter if it is not \"{}\", or set "
      "data.on_error = \"skip\" to go on without the row",
      count_of(std::ssize(record.cells()), "cell"), expected,
      is_short ? "complete the row" : "name every column, quote cells that hold the delimiter",
      layout_.delimiter == '\t' ? "\\t" : std::string(1, layout_.delimiter));
}

void CsvFile::read(std::int64_t row, std::vector<std::string>& cells) const {
  std::string buffer;
  CsvRecord record(layout_.delimiter);
  record.parse(text_.read(rows_[row].offset, length_of(row), buffer));
  if (const std::string damage = damage_in(row, record); !damage.empty())
    fail<DataError>("{}: {}", place_of(row), damage);
  cells.resize(columns_.size());
  std::ranges::copy(record.cells().first(cells.size()), cells.begin());
}

void CsvFile::scan(
    std::int64_t first, std::int64_t count,
    const std::function<void(std::int64_t, std::span<const std::string_view>)>& visit) const {
  std::string buffer;
  std::string_view window;
  std::int64_t window_start = 0;
  CsvRecord record(layout_.delimiter);
  for (std::int64_t row = first; row < first + count; ++row) {
    const std::int64_t start = rows_[row].offset;
    const std::int64_t length = length_of(row);
    if (start + length > window_start + std::ssize(window)) {
      window = text_.read(start, std::max(length, kScanBytes), buffer);
      window_start = start;
    }
    record.parse_first_of_few(window.substr(start - window_start, length));
    if (damage_in(row, record).empty()) visit(row, record.cells().first(columns_.size()));
  }
}

std::string numbered_column(std::size_t index) { return fmt::format("column_{}", index + 1); }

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
