#include "data/tables/column_parsing.h"

#include <cmath>
#include <tuple>
#include <unordered_map>

namespace covey::data {
namespace {

/// Numbers its keys as they first appear.
template <class Key>
class Dictionary {
 public:
  double place_of(const Key& key) {
    const auto [entry, is_new] = places_.try_emplace(key, keys.size());
    if (is_new) keys.push_back(key);
    return static_cast<double>(entry->second);
  }

  std::vector<Key> keys;

 private:
  std::unordered_map<Key, std::size_t> places_;
};

TypedColumn as_categories(const TypedColumn& numbers) {
  const std::vector<double> values = numbers.values();
  ColumnWriter writer(1, std::ssize(values));
  Dictionary<double> dictionary;
  ColumnWriter::Block block;
  for (std::int64_t index = 0; index < writer.blocks().count(); ++index) {
    writer.clear(block);
    for (std::int64_t row = 0; row < writer.blocks().length(index); ++row) {
      const double value = values[writer.blocks().first(index) + row];
      if (!std::isnan(value)) block.set(0, row, dictionary.place_of(value + 0.0));
    }
    writer.store(index, block);
  }
  TypedColumn column = std::move(writer).finish().front();
  for (const double number : dictionary.keys) column.categories.push_back(category_of(number));
  return column;
}

std::optional<TypedColumn> from_numbers(const BoundColumn& column, const ColumnSurvey& survey) {
  if (!survey.as_numbers) return std::nullopt;
  if (column.coding.kind == ColumnKind::number) return survey.as_numbers;
  if (column.coding.kind != ColumnKind::category || !column.coding.is_numbered || survey.has_codes)
    return std::nullopt;
  return as_categories(*survey.as_numbers);
}

std::vector<TypedColumn> from_text(const Rows& rows, std::span<const BoundColumn> columns) {
  std::vector<std::size_t> wanted;
  for (const BoundColumn& column : columns) wanted.push_back(column.index);
  ColumnWriter writer(columns.size(), rows.description().count);
  std::vector<Dictionary<std::string>> dictionaries(columns.size());
  std::vector<std::vector<std::int64_t>> bad_rows(columns.size());
  const auto value_of = [&](std::string_view cell, std::size_t slot) -> double {
    if (columns[slot].coding.kind != ColumnKind::category) return number_in(cell, columns[slot]);
    const std::string category = category_in(cell, columns[slot]);
    return category.empty() ? NAN : dictionaries[slot].place_of(category);
  };
  ColumnWriter::Block block;
  for (std::int64_t index = 0; index < writer.blocks().count(); ++index) {
    const Rows::Range range{writer.blocks().first(index), writer.blocks().length(index)};
    writer.clear(block);
    rows.scan(range, wanted, [&](std::int64_t row, std::span<const std::string_view> cells) {
      for (std::size_t slot = 0; slot < columns.size(); ++slot) {
        try {
          block.set(slot, row - range.first, value_of(cells[wanted[slot]], slot));
        } catch (const DataError&) {
          bad_rows[slot].push_back(row);
        }
      }
    });
    writer.store(index, block);
  }
  std::vector<TypedColumn> typed = std::move(writer).finish();
  for (std::size_t slot = 0; slot < typed.size(); ++slot) {
    typed[slot].categories = std::move(dictionaries[slot].keys);
    typed[slot].bad_rows = std::move(bad_rows[slot]);
  }
  return typed;
}

}  // namespace

bool are_parsed_alike(const BoundColumn& one, const BoundColumn& other) {
  const auto key = [](const BoundColumn& column) {
    const ColumnCoding& coding = column.coding;
    return std::tie(column.index, coding.kind, coding.is_numbered, coding.unit, column.notation,
                    column.is_target, column.is_literal, column.is_weight);
  };
  // Only while classes are being fitted is a word among numbered ones an error.
  return key(one) == key(other) &&
         (one.is_fixed == other.is_fixed || !one.is_target || !one.coding.is_numbered);
}

std::vector<TypedColumn> parse_columns(const Rows& rows, const TableSurvey& survey,
                                       std::span<const BoundColumn> columns) {
  std::vector<std::optional<TypedColumn>> known;
  std::vector<BoundColumn> others;
  for (const BoundColumn& column : columns) {
    if (!known.emplace_back(from_numbers(column, survey.columns[column.index])))
      others.push_back(column);
  }
  std::vector<TypedColumn> parsed;
  if (!others.empty()) parsed = from_text(rows, others);
  std::vector<TypedColumn> all;
  all.reserve(known.size());
  auto next = parsed.begin();
  for (std::optional<TypedColumn>& one : known) all.push_back(std::move(one ? *one : *next++));
  return all;
}

}  // namespace covey::data
