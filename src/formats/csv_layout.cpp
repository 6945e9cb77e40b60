#include "formats/csv_layout.h"

#include <algorithm>
#include <map>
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
};

RowShape shape_of(std::size_t offset, const std::vector<std::string>& cells) {
  std::size_t filled = 0;
  std::size_t words = 0;
  for (const std::string& cell : cells) {
    const std::string_view text = trimmed(cell);
    filled += text.empty() ? 0 : 1;
    words += text.empty() || text.find_first_of("0123456789-+.") == 0 ? 0 : 1;
  }
  const bool has_index = cells.size() > 1 && trimmed(cells[0]).empty() && !cells[1].empty();
  return {offset, cells.size(), filled + (has_index ? 1 : 0), 2 * words > filled};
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
  std::vector<std::string> cells;
  while (offset < text.size() && sample.rows.size() < kMostSampled) {
    const CsvRecord record = parse_csv_record(text.substr(offset), delimiter, cells);
    if (!is_whole && offset + record.length == text.size()) break;
    if (filled_width(cells) > 0) {
      sample.rows.push_back(shape_of(offset, cells));
      if (cells.size() > 1 && !record.has_open_quote) ++widths[cells.size()];
    }
    offset += record.length;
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
                                         std::optional<char> delimiter) {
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
  const std::size_t header = find_header(sample);
  return CsvLayout{sample.delimiter, sample.rows[header].offset, header, sample.usual_width};
}

}  // namespace covey::formats
