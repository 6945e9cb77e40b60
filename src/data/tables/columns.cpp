// Tables in memory.

#include "data/tables/columns.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/wording.h"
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
  Rows::Description description{"the columns", kColumnsFormat, {}, length_of(columns[0])};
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

class ColumnRows final : public Rows {
 public:
  ColumnRows(std::vector<Column> columns, std::vector<bool> are_categorical, char decimal_mark)
      : Rows(describe(columns)),
        columns_(std::move(columns)),
        are_categorical_(std::move(are_categorical)),
        decimal_mark_(decimal_mark) {}

  void read(std::int64_t row, std::vector<std::string>& cells) const override {
    std::string buffer;
    for (std::size_t i = 0; i < columns_.size(); ++i) cells[i] = text_of(row, i, buffer);
  }

  void scan(Range range, std::span<const std::size_t> wanted, const Visitor& visit) const override {
    std::vector<std::string> buffers(columns_.size());
    std::vector<std::string_view> cells(columns_.size());
    for (std::int64_t row = range.first; row < range.first + range.count; ++row) {
      for (const std::size_t i : wanted) cells[i] = text_of(row, i, buffers[i]);
      visit(row, cells);
    }
  }

  const double* numbers_of(std::size_t column) const override {
    const auto* numbers = std::get_if<std::vector<double>>(&columns_[column].values);
    return numbers != nullptr ? numbers->data() : nullptr;
  }

  bool is_categorical(std::size_t column) const override { return are_categorical_[column]; }

  std::string place_of(std::int64_t row) const override {
    return fmt::format("the columns: row {}", row);
  }

 private:
  /// As a file would have it. It may lie in `buffer`.
  std::string_view text_of(std::int64_t row, std::size_t column, std::string& buffer) const {
    const double* numbers = numbers_of(column);
    if (numbers == nullptr) return std::get<std::vector<std::string>>(columns_[column].values)[row];
    buffer = std::isnan(numbers[row]) ? "" : fmt::format("{}", numbers[row]);
    std::ranges::replace(buffer, '.', decimal_mark_);
    return buffer;
  }

  std::vector<Column> columns_;
  std::vector<bool> are_categorical_;
  char decimal_mark_;
};

}  // namespace

Source from_typed_columns(std::vector<Column> columns, std::vector<bool> are_categorical,
                          const OpenOptions& options) {
  if (!options.delimiter.empty() || !options.encoding.empty() || options.header)
    fail<ArgumentError>("delimiter, encoding and header are for files, not for columns in memory");
  const auto rows = std::make_shared<ColumnRows>(std::move(columns), std::move(are_categorical),
                                                 options.decimal == "," ? ',' : '.');
  return with_options(open_table(rows, options), options);
}

Source from_columns(std::vector<Column> columns, const OpenOptions& options) {
  std::vector<bool> none(columns.size());
  return from_typed_columns(std::move(columns), std::move(none), options);
}

}  // namespace covey::data
