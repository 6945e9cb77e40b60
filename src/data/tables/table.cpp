#include "data/tables/table.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/wording.h"
#include "data/options.h"
#include "data/tables/coded_rows.h"
#include "data/tables/column_parsing.h"
#include "data/tables/picture_column.h"

namespace covey::data {
namespace {

Rows::Decimal decimal_of(const Rows& rows, const std::string& option) {
  if (option.empty()) return rows.decimal();
  if (option != "." && option != ",")
    fail<ArgumentError>(R"(decimal is "{}", but must be "." or ",")", option);
  return option == "." ? Rows::Decimal::point : Rows::Decimal::comma;
}

SurveyOptions survey_options_for(const Table& table) {
  const auto* one = std::get_if<std::string>(&table.options.date_format);
  SurveyOptions options{decimal_of(*table.rows, table.options.decimal),
                        std::vector(table.rows->description().columns.size(), one ? *one : ""),
                        one == nullptr, table.edition};
  if (one == nullptr) {
    for (const auto& [name, format] : std::get<1>(table.options.date_format))
      options.date_formats[table.header.require("date_format", name)] = format;
  }
  for (const std::string& format : options.date_formats) {
    if (!format.empty() && format.find('%') == std::string::npos)
      fail<ArgumentError>(R"(date_format is {}, but must be like "%d/%m/%Y")", in_quotes(format));
  }
  return options;
}

/// Not names such as "1.10" beside "1.1", nor "NA" alone.
bool holds_whole_numbers(const ColumnSurvey& survey) {
  const auto has_fraction = [](double value) { return value > std::floor(value); };
  return survey.filled > 0 && survey.as_numbers &&
         std::ranges::none_of(survey.as_numbers->values(), has_fraction);
}

}  // namespace

Table::Table(std::shared_ptr<const Rows> given_rows, OpenOptions given_options,
             Edition given_edition)
    : rows(std::move(given_rows)),
      options(std::move(given_options)),
      edition(given_edition),
      header(*rows, options.header.has_value()),
      survey_options_(survey_options_for(*this)) {}

const TableSurvey& Table::survey() const {
  const std::scoped_lock lock(mutex_);
  if (!survey_) survey_ = survey_table(*rows, survey_options_);
  return *survey_;
}

BoundColumn Table::key_column(std::string_view option, const std::string& name) const {
  const std::size_t index = header.require(option, name);
  const ColumnSurvey& own = survey().columns[index];
  ColumnCoding coding{header.name(index), own.is_numeric() ? ColumnKind::number : ColumnKind::date};
  if (own.content == Content::clocks || option == "time_of_day") coding.kind = ColumnKind::clock;
  const bool has_groups = option == "group" || option == "per";
  if (has_groups) coding.kind = ColumnKind::category;
  coding.is_numbered = has_groups && own.numbers == own.filled;
  if (option == "per" && coding.is_numbered) coding.is_numbered = holds_whole_numbers(own);
  coding.unit = own.unit;
  return {.coding = coding, .index = index, .notation = own.notation, .is_fixed = true};
}

std::vector<const TypedColumn*> Table::typed(std::span<const BoundColumn> columns) const {
  const std::scoped_lock lock(mutex_);
  const auto find = [&](const BoundColumn& column) -> const TypedColumn* {
    for (const auto& [bound, known] : typed_[column.index]) {
      if (are_parsed_alike(bound, column)) return &known;
    }
    return nullptr;
  };
  std::vector<BoundColumn> lacking;
  std::ranges::remove_copy_if(columns, std::back_inserter(lacking), find);
  std::vector<TypedColumn> parsed = parse_columns(*rows, survey(), lacking);
  for (std::size_t i = 0; i < lacking.size(); ++i)
    typed_[lacking[i].index].emplace_back(lacking[i], std::move(parsed[i]));
  std::vector<const TypedColumn*> found(columns.size());
  std::ranges::transform(columns, found.begin(), find);
  return found;
}

std::vector<bool> Table::bad_rows(std::span<const BoundColumn> columns) const {
  std::vector<bool> are_bad(rows->description().count);
  for (const std::int64_t row : survey().damaged_rows) are_bad[row] = true;
  const std::vector<const TypedColumn*> all = typed(columns);
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (const std::int64_t row : all[i]->bad_rows) are_bad[row] = true;
    if (!columns[i].is_target) continue;
    const std::vector<double> values = all[i]->values();
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (std::isnan(values[row]) || (columns[i].is_weight && values[row] < 0)) are_bad[row] = true;
    }
  }
  return are_bad;
}

void Table::check_row(std::int64_t row, std::span<const BoundColumn> columns) const {
  std::vector<std::string> cells(rows->description().columns.size());
  rows->read(row, cells);
  try {
    for (const BoundColumn& column : columns) {
      if (column.coding.kind == ColumnKind::category) {
        category_in(cells[column.index], column);
      } else {
        number_in(cells[column.index], column);
      }
    }
  } catch (DataError& error) {
    error.add_context(rows->place_of(row));
    const auto is_number = [](const std::string& cell) { return read_number(trimmed(cell)).any(); };
    if (row == 0 && rows->delimiter() != 0 && cells.size() > 2 &&
        std::ranges::none_of(cells, is_number))
      error.add_note("if this is a row of units, delete it");
    throw;
  }
}

std::shared_ptr<const CodedRows> Table::coded(std::span<const BoundColumn> columns) const {
  const std::scoped_lock lock(mutex_);
  std::erase_if(coded_, [](const auto& earlier) { return earlier.expired(); });
  for (const std::weak_ptr<const CodedRows>& earlier : coded_) {
    if (auto known = earlier.lock(); known && known->is_of(columns)) return known;
  }
  auto made = std::make_shared<const CodedRows>(*this, columns);
  coded_.push_back(made);
  return made;
}

Source Table::pictures(std::size_t column) const {
  const std::scoped_lock lock(mutex_);
  if (!pictures_.contains(column)) pictures_.emplace(column, open_picture_column(*this, column));
  return pictures_.at(column);
}

Source open_table(std::shared_ptr<const Rows> rows, const OpenOptions& options) {
  const std::string name = rows->description().name;
  if (options.text.empty() &&
      (options.max_length != 0 || options.vocabulary != text::VocabularyOptions()))
    fail<ArgumentError>("{}: max_length and vocabulary are for text; name its column as text",
                        name);
  if (options.text.empty() && options.tokenizer)
    fail<ArgumentError>("{}: a tokenizer needs text; name its column as text", name);
  if (options.window && !options.text.empty())
    fail<ArgumentError>("{}: text cannot be cut into windows; give either text or window", name);
  if (options.window && options.target.empty())
    fail<ArgumentError>("{}: a window needs a target, the column to forecast", name);
  if (!options.image.empty() && (options.window || !options.text.empty()))
    fail<ArgumentError>("{}: pictures go with neither text nor a window", name);
  if (options.window && (options.embed_above != 0 || !options.weight.empty()))
    fail<ArgumentError>("{}: a window goes with neither embed_above nor weight", name);
  kCountOrZero.check("embed_above", options.embed_above);
  for (const NumberCoding& coding : options.numbers) {
    if (const auto* bins = std::get_if<BinnedNumbers>(&coding))
      at_place("bins", [&] { check_bounds(*bins); });
  }
  if (!options.time_of_day.empty() && options.time.empty())
    fail<ArgumentError>("{}: time_of_day needs time, the column with the dates", name);
  auto table = std::make_shared<const Table>(std::move(rows), options);
  return options.window ? table_windows(std::move(table), std::nullopt, std::nullopt)
                        : table_rows(std::move(table), std::nullopt, std::nullopt);
}

}  // namespace covey::data
