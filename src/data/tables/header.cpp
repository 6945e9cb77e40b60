#include "data/tables/header.h"

#include <algorithm>

#include "base/fail.h"
#include "base/wording.h"
#include "data/tables/cell_text.h"

namespace covey::data {

Header::Header(const Rows& rows) : table_(rows.description()) {
  for (const std::string& note : rows.notes()) assumptions_ += " (" + note + ")";
  for (std::size_t column = 0; column < table_.columns.size(); ++column) {
    if (!name(column).empty()) columns_.emplace(folded(name(column)), column);
  }
}

std::string Header::name(std::size_t column) const {
  return std::string(trimmed(table_.columns[column]));
}

std::vector<std::string> Header::names() const {
  std::vector<std::string> names;
  for (std::size_t column = 0; column < table_.columns.size(); ++column) {
    if (!name(column).empty()) names.push_back(name(column));
  }
  return names;
}

std::optional<std::size_t> Header::find(std::string_view name) const {
  const auto [first, end] = columns_.equal_range(folded(name));
  if (first == end) return std::nullopt;
  if (std::next(first) == end) return first->second;
  // Columns such as "x" and "X" go by their exact spellings.
  std::vector<std::size_t> exact;
  for (auto entry = first; entry != end; ++entry) {
    if (this->name(entry->second) == trimmed(name)) exact.push_back(entry->second);
  }
  if (exact.size() == 1) return exact[0];
  require_names();
  fail<DataError>("{}: columns {} and {} are both named {}; give each a name of its own",
                  table_.name, first->second + 1, std::next(first)->second + 1, in_quotes(name));
}

std::size_t Header::require(std::string_view option, std::string_view name) const {
  if (const std::optional<std::size_t> column = find(name)) return *column;
  require_names();
  if (table_.columns.size() == 1 && table_.format == "csv") {
    fail<ArgumentError>(
        "{}: {} names the column {}, but the only one is {}; set data.delimiter "
        "if that is several",
        table_.name, option, in_quotes(name), in_quotes(table_.columns[0]));
  }
  fail<ArgumentError>("{}: {} names the unknown column {}; {}{}", table_.name, option,
                      in_quotes(name), suggest(trimmed(name), names()), assumptions_);
}

void Header::require_all(const std::vector<std::string>& needed) const {
  std::vector<std::string> missing;
  std::vector<std::string> spare = names();
  for (const std::string& one : needed) {
    const std::optional<std::size_t> column = find(one);
    if (column) std::erase(spare, name(*column));
    if (!column) missing.push_back(in_quotes(one));
  }
  if (missing.empty()) return;
  if (missing.size() == needed.size()) require_names();
  constexpr std::size_t kMostListed = 12;
  if (spare.size() > kMostListed) {
    spare.resize(kMostListed);
    spare.emplace_back("...");
  }
  fail<DataError>("{}: lacks {} that the model was trained with: {}{}{}", table_.name,
                  count_of(std::ssize(missing), "column"), join(missing),
                  spare.empty() ? "" : "; its other columns are " + join(spare), assumptions_);
}

void Header::require_names() const {
  if (table_.format != "csv" && table_.format != "tsv") return;
  // pandas numbers columns that have no names.
  int next_number = 0;
  std::vector<std::string> values;
  for (const std::string& one : names()) {
    if (one == std::to_string(next_number)) ++next_number;
    if (read_number(one).any() || looks_like_date(one)) values.push_back(one);
  }
  if (values.empty() || (next_number > 2 && next_number == std::ssize(values))) return;
  fail<DataError>(
      "{}: the header seems to be missing, since the first row holds values such as "
      "{}; add a line of column names above it",
      table_.name, in_quotes(values[0]));
}

}  // namespace covey::data
