#include "formats/csv_layout.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "formats/csv_record.h"

namespace covey::formats {
namespace {

constexpr std::size_t kMostSampled = 100;
/// Rows so long that fewer fit the text at hand are worth a longer look.
constexpr std::size_t kFewestSampled = 8;

struct RowShape {
  std::size_t offset;
  std::size_t width;
  /// An empty first cell counts if the second is filled, since pandas gives its index no name.
  std::size_t filled;
  /// Whether most filled cells start as no number does.
  bool is_wordy;
  /// Of each cell, whether it starts as a number does.
  std::vector<bool> numbers;
  std::string first_cell;
  bool is_first_quoted;
  bool ends_filled;
  /// Whether a cell is R's mark for a missing value.
  bool has_na;
};

RowShape shape_of(std::string_view text, std::size_t offset, const CsvRecord& record) {
  const std::span cells = record.cells();
  std::size_t filled = 0;
  std::vector<bool> numbers;
  for (const std::string_view cell : cells) {
    filled += trimmed(cell).empty() ? 0 : 1;
    numbers.push_back(trimmed(cell).find_first_of("0123456789-+.") == 0);
  }
  const std::size_t words = filled - std::ranges::count(numbers, true);
  const bool has_index = cells.size() > 1 && trimmed(cells[0]).empty() && !cells[1].empty();
  return {offset,
          cells.size(),
          filled + (has_index ? 1 : 0),
          2 * words > filled,
          std::move(numbers),
          std::string(cells[0]),
          text[offset] == '"',
          record.filled_width() == cells.size(),
          std::ranges::count(cells, "NA") > 0};
}

/// The first rows that are not blank, as one delimiter cuts them.
struct Sample {
  char delimiter;
  std::vector<RowShape> rows = {};
  std::size_t usual_width = 1;
  /// How many rows have that width, if it is more than one cell.
  std::size_t agreeing = 0;

  /// The other rows count against it, since a wrong delimiter makes rows of the lines in a cell.
  std::ptrdiff_t score() const {
    return static_cast<std::ptrdiff_t>(2 * agreeing) - std::ssize(rows);
  }
};

Sample take_sample(std::string_view text, std::size_t offset, bool is_whole, char delimiter) {
  Sample sample{delimiter};
  std::map<std::size_t, std::size_t> widths;
  CsvRecord record(delimiter);
  while (offset < text.size() && sample.rows.size() < kMostSampled) {
    record.parse(text.substr(offset));
    if (!is_whole && offset + record.length() == text.size()) break;
    if (record.filled_width() > 0) {
      sample.rows.push_back(shape_of(text, offset, record));
      if (record.cells().size() > 1 && !record.has_open_quote()) ++widths[record.cells().size()];
    }
    offset += record.length();
  }
  for (const auto& [width, count] : widths) {
    if (count < sample.agreeing) continue;
    sample.usual_width = width;
    sample.agreeing = count;
  }
  // A table of one column, in which the odd cell holds this letter.
  if (2 * sample.agreeing < sample.rows.size() && sample.rows.front().width == 1 &&
      sample.rows.back().width == 1) {
    sample.usual_width = 1;
    sample.agreeing = 0;
  }
  return sample;
}

Sample most_regular_sample(std::string_view text, std::size_t offset, bool is_whole) {
  Sample best = take_sample(text, offset, is_whole, ',');
  // Later ones win ties, as cells hold them less often: "1,5;2,5" is two cells.
  for (const char delimiter : {'|', ';', '\t'}) {
    Sample sample = take_sample(text, offset, is_whole, delimiter);
    const bool wins = best.agreeing == 0 || sample.score() > best.score() ||
                      (sample.score() == best.score() && delimiter != '|');
    if (sample.agreeing > 0 && wins) best = std::move(sample);
  }
  return best;
}

/// Whether the first row is a header that lacks a cell for the names of the rows below it.
bool has_row_names(const Sample& sample) {
  const RowShape& header = sample.rows.front();
  const std::span rows = std::span(sample.rows).subspan(1);
  if (rows.empty() || header.filled < header.width) return false;
  std::set<std::string_view> names;
  for (const RowShape& row : rows) {
    const bool is_fraction =
        row.numbers[0] && !row.is_first_quoted && row.first_cell.find('.') != std::string::npos;
    if (row.width != header.width + 1 || is_fraction || !names.insert(row.first_cell).second)
      return false;
  }
  // Otherwise rows end in a delimiter, and the odd one in a remark.
  if (2 * std::ranges::count_if(rows, &RowShape::ends_filled) <= std::ssize(rows)) return false;
  // Otherwise that is a title, with a header below it.
  const RowShape& first = rows[0];
  if (first.has_na || (first.is_first_quoted && first.numbers[0])) return true;
  const bool recurs = std::ranges::count(rows, first.numbers, &RowShape::numbers) > 1;
  if (std::ranges::count(first.numbers, true) == 0) return header.width > 2 && recurs;
  return recurs || (!first.is_wordy && (rows.size() > 1 || first.is_first_quoted));
}

/// Titles, export details and rows of group names fill fewer cells than the table's rows.
std::size_t find_header(const Sample& sample) {
  const std::vector<RowShape>& rows = sample.rows;
  const auto filled = [&](std::size_t row) {
    return std::min(rows[row].filled, sample.usual_width);
  };
  std::vector<std::size_t> later;
  for (std::size_t row = rows.size() / 2; row < rows.size(); ++row) later.push_back(filled(row));
  std::ranges::sort(later);
  const std::size_t usual = later[later.size() / 2];

  std::size_t header = 0;
  while (filled(header) < usual) ++header;
  // That row is data already if the header is a name short.
  if (header > 0 && !rows[header].is_wordy && rows[header - 1].is_wordy &&
      2 * filled(header - 1) > usual) {
    return header - 1;
  }
  // Where the data is sparse, a title may be as full as its rows.
  for (std::size_t row = header; row + 1 < rows.size() && filled(row) <= 2; ++row) {
    if (rows[row + 1].is_wordy && filled(row + 1) > 2 * filled(header)) return row + 1;
  }
  return header;
}

}  // namespace

std::optional<CsvLayout> find_csv_layout(std::string_view start, bool is_whole,
                                         std::optional<char> delimiter, bool has_header) {
  std::size_t offset = 0;
  std::string_view first_line = start.substr(0, start.find_first_of("\r\n"));
  const std::size_t first_length = first_line.size();
  if (first_line.size() == 7 && first_line.starts_with('"')) first_line = first_line.substr(1, 5);
  if (first_line.size() == 5 &&
      (first_line.starts_with("sep=") || first_line.starts_with("SEP=")) &&
      first_line.back() != '"') {
    delimiter = delimiter.value_or(first_line.back());
    offset = first_length;
  }
  const Sample sample = delimiter ? take_sample(start, offset, is_whole, *delimiter)
                                  : most_regular_sample(start, offset, is_whole);
  if (sample.rows.size() < (is_whole ? 1 : kFewestSampled)) return std::nullopt;
  const bool has_names = has_header && has_row_names(sample);
  const std::size_t header = has_header && !has_names ? find_header(sample) : 0;
  return CsvLayout{sample.delimiter, sample.rows[header].offset, header, sample.usual_width,
                   has_names};
}

}  // namespace covey::formats
