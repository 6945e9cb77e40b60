// Tables in memory.

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/wording.h"
#include "covey/table.h"
#include "data/open.h"
#include "data/tables/cell_text.h"
#include "data/tables/rows.h"

namespace covey::data {
namespace {

std::int64_t length_of(const Column& column) {
  return std::visit([](const auto& values) { return std::ssize(values); }, column.values);
}

Rows::Description describe(const std::vector<Column>& columns) {
  if (columns.empty()) fail<ArgumentError>("a table needs at least one column");
  Rows::Description description{"the columns", "columns", {}, length_of(columns[0])};
  for (const Column& column : columns) {
    if (length_of(column) != description.count) {
      fail<ShapeError>("column {} has {}, but column {} has {}", in_quotes(column.name),
                       count_of(length_of(column), "value"), in_quotes(columns[0].name),
                       with_commas(description.count));
    }
    description.columns.push_back(column.name);
  }
  if (description.count == 0) fail<DataError>("the columns have no rows");
  return description;
}

/// Numbers pass through text, so that they are coded exactly as those of a file are.
class ColumnRows final : public Rows {
 public:
  ColumnRows(std::vector<Column> columns, char decimal_mark)
      : Rows(describe(columns)), columns_(std::move(columns)), decimal_mark_(decimal_mark) {}

  void read(std::int64_t row, std::vector<std::string>& cells) const override {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (const auto* numbers = std::get_if<std::vector<double>>(&columns_[i].values)) {
        cells[i] = std::isnan((*numbers)[row]) ? "" : fmt::format("{}", (*numbers)[row]);
        std::ranges::replace(cells[i], '.', decimal_mark_);
      } else {
        cells[i] = std::get<std::vector<std::string>>(columns_[i].values)[row];
      }
    }
  }

  std::string place_of(std::int64_t row) const override {
    return fmt::format("the columns: row {}", row);
  }

 private:
  std::vector<Column> columns_;
  char decimal_mark_;
};

}  // namespace

Source from_columns(std::vector<Column> columns, const OpenOptions& options) {
  if (!options.delimiter.empty() || !options.encoding.empty())
    fail<ArgumentError>("delimiter and encoding are for files, not for columns in memory");
  const auto rows =
      std::make_shared<ColumnRows>(std::move(columns), options.decimal == "," ? ',' : '.');
  return with_options(open_table(rows, options), options);
}

}  // namespace covey::data
