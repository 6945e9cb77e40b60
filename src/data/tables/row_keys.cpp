#include "data/tables/row_keys.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/wording.h"

namespace covey::data {

RowKeys::RowKeys(const Table& table, std::vector<BoundColumn> columns)
    : table_(table),
      columns_(std::move(columns)),
      typed_(table.typed(columns_)),
      values_(typed_[0]->values()) {
  if (columns_.size() == 1) return;
  const std::vector<double> hours = typed_[1]->values();
  for (std::size_t row = 0; row < hours.size(); ++row) values_[row] += hours[row] / 24;
}

double RowKeys::at(std::int64_t row, std::string_view purpose) const {
  if (!std::isnan(values_[row])) return values_[row];
  table_.check_row(row, columns_);
  const ColumnCoding& coding = columns_[0].coding;
  fail<DataError>("{}: the {} {} is empty; {} needs one in every row", table_.rows->place_of(row),
                  coding.kind == ColumnKind::category ? "group" : "time", in_quotes(coding.name),
                  purpose);
}

std::vector<BoundColumn> time_columns(const Table& table, const std::string& time,
                                      const std::string& time_of_day) {
  std::vector<BoundColumn> columns = {table.key_column("time", time)};
  if (time_of_day.empty()) return columns;
  columns.push_back(table.key_column("time_of_day", time_of_day));
  // As in ["clock", "day"].
  if (columns[0].coding.kind == ColumnKind::clock)
    columns = {table.key_column("time", time_of_day), columns[0]};
  columns[0].coding.kind = ColumnKind::date;
  return columns;
}

std::optional<SampleGroups> groups_in(const Table& table, const std::optional<Preprocessing>& given,
                                      const SampleReader& reader) {
  const std::optional<ColumnCoding> known = given ? given->find<TableCoding>()->per : std::nullopt;
  if (given ? !known : table.options.per.empty()) return std::nullopt;
  if (known && !table.header.find(known->name)) {
    fail<DataError>("{}: lacks the column {}, which says whose model each row gets; {}",
                    table.name(), in_quotes(known->name),
                    suggest(known->name, table.header.names()));
  }
  BoundColumn column = table.key_column("per", known ? known->name : table.options.per);
  if (known) column.coding = *known;
  column.is_literal = true;  // "NA" may be North America.
  const TypedColumn& typed = *table.typed({&column, 1})[0];
  const std::vector<double> places = typed.values();
  SampleGroups groups{column.coding.name, typed.categories, Indices(reader.description().size)};
  for (std::int64_t index = 0; index < reader.description().size; ++index) {
    const std::int64_t row = reader.number_of(index);
    if (std::ranges::binary_search(typed.bad_rows, row)) table.check_row(row, {&column, 1});
    groups.of_samples[index] =
        std::isnan(places[row]) ? SampleGroups::kNone : static_cast<std::int64_t>(places[row]);
  }
  return groups;
}

}  // namespace covey::data
