#include "data/tables/header.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/fail.h"
#include "base/wording.h"
#include "data/tables/cell_text.h"
#include "data/tables/first_row.h"

namespace covey::data {

bool is_name_of_id(const std::string& name) {
  constexpr auto kWholeNames = std::to_array<std::string_view>(
      {"#", "index", "idx", "row", "rowid", "rownames", "unnamed: 0", "userid", "customerid"});
  const std::string lower = folded(name);
  const std::string last_word = lower.substr(lower.find_last_of(" _-.") + 1);
  const bool is_camel_case = name.size() > 2 && (name.ends_with("Id") || name.ends_with("ID")) &&
                             name[name.size() - 3] >= 'a' && name[name.size() - 3] <= 'z';
  return last_word == "id" || last_word == "uuid" || last_word == "guid" || is_camel_case ||
         lower.starts_with("id_") || std::ranges::count(kWholeNames, lower) > 0;
}

Header::Header(const Rows& rows, bool is_declared)
    : rows_(rows), table_(rows.description()), is_declared_(is_declared) {
  for (const std::vector<std::string>& lines : {rows.notes(), rows.warnings()}) {
    for (const std::string& line : lines) assumptions_ += " (" + line + ")";
  }
  for (const std::string& column : table_.columns) names_.emplace_back(trimmed(column));
  std::set<std::string> taken(names_.begin(), names_.end());
  std::map<std::string, int> counts;
  std::vector<std::string> changes;
  for (std::size_t column = 0; column < names_.size(); ++column) {
    std::string& own = names_[column];
    if (own.empty()) continue;
    if (int& count = counts[own]; count++ > 0) {
      while (!taken.insert(fmt::format("{}_{}", own, count)).second) ++count;
      own = fmt::format("{}_{}", own, count);
      changes.push_back(fmt::format("column {} is called {}", column + 1, in_quotes(own)));
    }
    columns_.emplace(folded(own), column);
  }
  if (!changes.empty()) notes_.push_back("names are repeated, so " + list_some(changes));
}

std::vector<std::string> Header::names() const {
  std::vector<std::string> all = names_;
  std::erase(all, "");
  return all;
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
  fail<DataError>("{}: {} may be the column {} or {}; spell it as the table does", table_.name,
                  in_quotes(name), in_quotes(this->name(first->second)),
                  in_quotes(this->name(std::next(first)->second)));
}

std::size_t Header::require(std::string_view option, std::string_view name) const {
  if (const std::optional<std::size_t> column = find(name)) return *column;
  require_names();
  if (table_.columns.size() == 1 && rows_.delimiter() != 0 && rows_.delimiter() != '\t') {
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
  std::vector<bool> is_needed(table_.columns.size());
  for (const std::string& one : needed) {
    const std::optional<std::size_t> column = find(one);
    if (column) is_needed[*column] = true;
    if (!column) missing.push_back(in_quotes(one));
  }
  if (missing.empty()) return;
  if (missing.size() == needed.size()) require_names();
  std::vector<std::string> spare;
  for (std::size_t column = 0; column < is_needed.size(); ++column) {
    if (!is_needed[column] && !name(column).empty()) spare.push_back(name(column));
  }
  constexpr std::size_t kMostListed = 12;
  if (spare.size() > kMostListed) {
    spare.resize(kMostListed);
    spare.emplace_back("...");
  }
  fail<DataError>("{}: lacks {} that the model was trained with: {}{}{}", table_.name,
                  count_of(std::ssize(missing), "column"), join(missing),
                  spare.empty() ? "" : "; its other columns are " + join(spare), assumptions_);
}

void Header::require_names(std::optional<std::size_t> target) const {
  if (is_declared_ || rows_.delimiter() == 0) return;
  const std::vector<std::size_t> values = values_in_first_row(rows_);
  if (values.empty() || (target && std::ranges::count(values, *target) == 0)) return;
  fail<DataError>(
      "{}: the header seems to be missing, since the first row holds values such as {}; set "
      "data.header = false to have the columns called column_1, column_2 and so on, data.header = "
      "true if these are names, or data.delimiter if the row is cut wrongly{}",
      table_.name, in_quotes(trimmed(table_.columns[values[0]])), assumptions_);
}

}  // namespace covey::data
