// Tables that come as columns: from memory, or from a file that another library reads.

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

/// Adds the names and the length of `columns`.
Rows::Description describe(Rows::Description description, const std::vector<Column>& columns) {
  if (columns.empty()) fail<ArgumentError>("a table needs at least one column");
  description.count = length_of(columns[0]);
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
  ColumnRows(Description origin, Frame frame, const OpenOptions& options)
      : Rows(describe(std::move(origin), frame.columns)),
        columns_(std::move(frame.columns)),
        are_categorical_(std::move(frame.are_categorical)),
        decimal_mark_(options.decimal == "," ? ',' : '.') {}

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

  bool is_categorical(std::size_t column) const override {
    return column < are_categorical_.size() && are_categorical_[column];
  }

  std::string place_of(std::int64_t row) const override {
    return fmt::format("{}: row {}", description().name, row);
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

/// Null for any other. A workbook is an archive, like other Office documents, so its name counts.
const Format* column_format_of(const Location& location) {
  // Spark and its kin write a table as a folder of parts.
  if (location.kind == Location::Kind::folder && location.path.extension() == ".parquet")
    return &kParquetFormat;
  if (!location.is_file()) return nullptr;
  const std::string& start = location.start();
  if (start.starts_with("PAR1\x15")) return &kParquetFormat;
  const bool is_archive = start.starts_with("PK\x03\x04") || start.starts_with("\xD0\xCF\x11\xE0");
  const std::string ending = folded(location.path.extension().string());
  return is_archive && (ending.starts_with(".xls") || ending == ".ods") ? &kExcelFormat : nullptr;
}

}  // namespace

std::optional<Source> try_column_file(const Location& location) {
  const Format* format = column_format_of(location);
  if (format == nullptr) return std::nullopt;
  const OpenOptions& options = location.options;
  if (!options.read_columns) {
    fail<DataError>(
        "{}: this is {}, which only Covey's Python package and its command read; get those with "
        "pip install '.[{}]' in Covey's folder, or save the table as CSV",
        location.name(),
        format == &kExcelFormat ? "an Excel workbook or another spreadsheet" : "a Parquet file",
        format->name);
  }
  const Rows::Description origin{location.name(), *format, {}, 0, location.path.parent_path()};
  const auto rows = at_place(location.name(), [&] {
    return std::make_shared<ColumnRows>(
        origin, options.read_columns(location.path, std::string(format->name)), options);
  });
  return open_table(rows, options);
}

Source from_frame(Frame frame, const OpenOptions& options) {
  if (!options.delimiter.empty() || !options.encoding.empty() || options.header)
    fail<ArgumentError>("delimiter, encoding and header are for files, not for columns in memory");
  const auto rows = std::make_shared<ColumnRows>(
      Rows::Description{"the columns", kColumnsFormat, {}}, std::move(frame), options);
  return with_options(open_table(rows, options), options);
}

Source from_columns(std::vector<Column> columns, const OpenOptions& options) {
  return from_frame({std::move(columns)}, options);
}

}  // namespace covey::data
