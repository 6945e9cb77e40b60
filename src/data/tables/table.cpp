#include "data/tables/table.h"

#include "base/fail.h"

namespace covey::data {
namespace {

Rows::Decimal decimal_of(const Rows& rows, const std::string& option) {
  if (option.empty()) return rows.decimal();
  if (option != "." && option != ",")
    fail<ArgumentError>(R"(decimal is "{}", but must be "." or ",")", option);
  return option == "." ? Rows::Decimal::point : Rows::Decimal::comma;
}

}  // namespace

Table::Table(std::shared_ptr<const Rows> given_rows, OpenOptions given_options)
    : rows(std::move(given_rows)),
      options(std::move(given_options)),
      header(*rows),
      decimal_(decimal_of(*rows, options.decimal)) {}

const std::vector<ColumnSurvey>& Table::surveys() const {
  const std::scoped_lock lock(mutex_);
  if (surveys_.empty()) surveys_ = survey_columns(*rows, decimal_);
  return surveys_;
}

BoundColumn Table::key_column(std::string_view option, const std::string& name) const {
  const std::size_t index = header.require(option, name);
  const ColumnSurvey& survey = surveys()[index];
  ColumnCoding coding{name, survey.is_numeric() ? ColumnKind::number : ColumnKind::date};
  coding.is_numbered = survey.numbers == survey.filled;
  return {.coding = coding, .index = index, .notation = survey.notation, .is_fixed = true};
}

Source open_table(std::shared_ptr<const Rows> rows, const OpenOptions& options) {
  const std::string name = rows->description().name;
  if (options.text.empty() &&
      (options.max_length != 0 || options.vocabulary != text::VocabularyOptions()))
    fail<ArgumentError>("{}: max_length and vocabulary are for text; name its column as text",
                        name);
  if (options.window && !options.text.empty())
    fail<ArgumentError>("{}: text cannot be cut into windows; give either text or window", name);
  if (options.window && options.target.empty())
    fail<ArgumentError>("{}: a window needs a target, the column to forecast", name);
  auto table = std::make_shared<const Table>(std::move(rows), options);
  return options.window ? table_windows(std::move(table), std::nullopt, std::nullopt)
                        : table_rows(std::move(table), std::nullopt, std::nullopt);
}

}  // namespace covey::data
