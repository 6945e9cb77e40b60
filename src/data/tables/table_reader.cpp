// Some or all rows of a table as samples, under a coding that is fitted to them or given.

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "base/fail.h"
#include "data/sample_reader.h"
#include "data/tables/cell_text.h"
#include "data/tables/fitting.h"
#include "data/tables/row_coder.h"
#include "data/tables/rows.h"

namespace covey::data {
namespace {

using Cells = std::vector<std::string>;

Rows::Decimal decimal_of(const Rows& rows, const std::string& option) {
  if (option.empty()) return rows.decimal();
  if (option != "." && option != ",")
    fail<ArgumentError>(R"(decimal is "{}", but must be "." or ",")", option);
  return option == "." ? Rows::Decimal::point : Rows::Decimal::comma;
}

/// What all subsets of a table share.
class Table {
 public:
  Table(std::shared_ptr<const Rows> given_rows, OpenOptions given_options)
      : rows(std::move(given_rows)),
        options(std::move(given_options)),
        header(*rows),
        decimal_(decimal_of(*rows, options.decimal)) {}

  /// Of all rows, so that no split changes what kind of column something is.
  const std::vector<ColumnSurvey>& surveys() const {
    const std::scoped_lock lock(mutex_);
    if (surveys_.empty()) surveys_ = survey_columns(*rows, decimal_);
    return surveys_;
  }

  const std::shared_ptr<const Rows> rows;
  const OpenOptions options;
  const Header header;

 private:
  Rows::Decimal decimal_;
  mutable std::mutex mutex_;
  mutable std::vector<ColumnSurvey> surveys_;
};

Preparation preparation_for(std::shared_ptr<const TableCoding> coding) {
  Preparation preparation;
  for (const ColumnCoding& target : coding->targets) {
    if (target.kind == ColumnKind::category) {
      preparation.classes = target.categories;
    } else {
      preparation.target_means.push_back(target.mean);
      preparation.target_deviations.push_back(target.deviation > 0 ? target.deviation : 1);
    }
  }
  preparation.table = std::move(coding);
  return preparation;
}

class TableReader final : public SampleReader {
 public:
  /// Without `chosen` rows it has all, and without a `given` preparation it fits its own.
  TableReader(std::shared_ptr<const Table> table, std::optional<Indices> chosen,
              std::optional<Preparation> given)
      : SampleReader({table->rows->description().name, table->rows->description().format,
                      chosen ? std::ssize(*chosen) : table->rows->description().count}),
        table_(std::move(table)),
        chosen_(std::move(chosen)),
        given_(std::move(given)) {}

  void read(const Visit& visit, std::span<std::byte* const> destinations) const override {
    schema();
    Cells cells;
    read_cells(visit.index, cells);
    at_sample(*this, visit.index, [&] {
      if (destinations[0] != nullptr)
        coder_->write_features(cells, reinterpret_cast<float*>(destinations[0]));
      if (destinations.size() > 1 && destinations[1] != nullptr)
        coder_->write_targets(cells, destinations[1]);
    });
  }

  std::int64_t number_of(std::int64_t index) const override {
    return chosen_ ? (*chosen_)[index] : index;
  }

  std::string place_of(std::int64_t index) const override {
    return table_->rows->place_of(number_of(index));
  }

  std::string id_of(std::int64_t index) const override {
    schema();
    if (!id_column_) return SampleReader::id_of(index);
    Cells cells;
    read_cells(index, cells);
    return std::string(trimmed(cells[*id_column_]));
  }

  std::string id_name() const override {
    schema();
    return id_column_ ? table_->header.name(*id_column_) : SampleReader::id_name();
  }

  Source subset(Indices indices) const override {
    for (std::int64_t& index : indices) index = number_of(index);
    return Source(std::make_shared<TableReader>(table_, std::move(indices), given_));
  }

  Source reinterpreted(const Preparation& preparation) const override {
    if (!preparation.table) {
      fail<DataError>(
          "{}: this is a table, but the training data was none, so nothing says how to "
          "code its columns; give data of the kind that training had",
          description().name);
    }
    return Source(std::make_shared<TableReader>(table_, chosen_, preparation));
  }

  std::vector<double> split_keys(SplitMethod method) const override {
    const OpenOptions& options = table_->options;
    if (method == SplitMethod::time && !options.time.empty()) return times();
    if (method == SplitMethod::group && !options.group.empty()) return groups();
    return {};
  }

 private:
  void read_cells(std::int64_t index, Cells& cells) const {
    cells.resize(table_->rows->description().columns.size());
    table_->rows->read(number_of(index), cells);
  }

  /// Calls `visit(index, cells)` for each row. Under `OnError::skip` it passes over those that are
  /// damaged or that `visit` refuses, unless that is all of them.
  template <class Visitor>
  void for_each_row(const Visitor& visit) const {
    Cells cells;
    std::exception_ptr first_error;
    std::int64_t skipped = 0;
    for (std::int64_t index = 0; index < description().size; ++index) {
      try {
        read_cells(index, cells);
        at_sample(*this, index, [&] { visit(index, cells); });
      } catch (const AmbiguityError&) {
        throw;
      } catch (const DataError&) {
        if (table_->options.on_error == OnError::fail) throw;
        if (skipped++ == 0) first_error = std::current_exception();
      }
    }
    if (first_error && skipped == description().size) std::rethrow_exception(first_error);
  }

  std::vector<ColumnStatistics> gather(std::span<const BoundColumn> columns) const {
    Gatherer gatherer(columns);
    for_each_row([&](std::int64_t index, const Cells& cells) {
      try {
        gatherer.add(cells);
      } catch (DataError& error) {
        const auto is_number = [](const std::string& cell) {
          return read_number(trimmed(cell)).any();
        };
        if (number_of(index) == 0 && description().format.ends_with("sv") && cells.size() > 2 &&
            std::ranges::none_of(cells, is_number))
          error.add_note("if this is a row of units, delete it");
        throw;
      }
    });
    return gatherer.statistics();
  }

  Preparation fit(ColumnPlan& plan, const std::vector<ColumnStatistics>& statistics) const {
    auto coding = std::make_shared<TableCoding>();
    for (std::size_t i = 0; i < plan.columns.size(); ++i) {
      BoundColumn& column = plan.columns[i];
      at_place(description().name, [&] { fit_column(column, statistics[i]); });
      (column.is_target ? coding->targets : coding->features).push_back(column.coding);
    }
    if (id_column_) coding->id = table_->header.name(*id_column_);
    return preparation_for(std::move(coding));
  }

  Schema make_schema() const override {
    const Header& header = table_->header;
    const OpenOptions& options = table_->options;
    if (description().size == 0) fail<DataError>("{}: there are no rows", description().name);
    ColumnPlan plan =
        given_ ? match_columns(header, table_->surveys(), *given_->table)
               : plan_columns(table_->rows->description(), header, table_->surveys(), options);
    id_column_ = header.find(given_ && options.id.empty() ? given_->table->id : options.id);
    // A prediction reads no targets, so bad ones must not keep it from starting.
    const std::vector<ColumnStatistics> statistics =
        gather(std::span(plan.columns)
                   .first(given_ ? given_->table->features.size() : plan.columns.size()));

    Schema schema;
    schema.preparation = given_ ? preparation_for(given_->table) : fit(plan, statistics);
    if (given_) schema.preparation.positive_label = given_->positive_label;
    schema.fields = coder_.emplace(plan.columns).fields();
    schema.notes = table_->rows->notes();
    for (std::string& line : describe_columns(header, plan, statistics))
      schema.notes.push_back(std::move(line));
    schema.is_finite = true;
    return schema;
  }

  /// The column that an option such as `group` names.
  BoundColumn key_column(std::string_view option, const std::string& name) const {
    const std::size_t index = table_->header.require(option, name);
    const ColumnSurvey& survey = table_->surveys()[index];
    ColumnCoding coding{name, survey.is_numeric() ? ColumnKind::number : ColumnKind::date};
    coding.is_numbered = survey.numbers == survey.filled;
    return {.coding = coding, .index = index, .notation = survey.notation, .is_fixed = true};
  }

  /// Calls `visit(index, cells)` for each row that can be read. No option skips its errors, because
  /// such a row would still be a sample, on neither side of the split.
  template <class Visitor>
  void for_each_sample(const Visitor& visit) const {
    std::vector<float> x(schema().fields[0].shape.size());
    std::vector<float> y(schema().preparation.table->targets.size());
    std::exception_ptr error;
    for_each_row([&](std::int64_t index, const Cells& cells) {
      coder_->write_features(cells, x.data());
      coder_->write_targets(cells, reinterpret_cast<std::byte*>(y.data()));
      try {
        if (!error) at_sample(*this, index, [&] { visit(index, cells); });
      } catch (const DataError&) {
        error = std::current_exception();
      }
    });
    if (error) std::rethrow_exception(error);
  }

  std::vector<double> times() const {
    const BoundColumn column = key_column("time", table_->options.time);
    std::vector<double> keys(description().size);
    for_each_sample([&](std::int64_t index, const Cells& cells) {
      keys[index] = number_in(cells, column);
      if (std::isnan(keys[index]))
        fail<DataError>("the time {} is empty; a split by time needs one in every row",
                        in_quotes(column.coding.name));
    });
    return keys;
  }

  /// Groups are numbered as they first appear.
  std::vector<double> groups() const {
    const BoundColumn column = key_column("group", table_->options.group);
    std::vector<double> keys(description().size);
    std::map<std::string, std::size_t> numbers;
    for_each_sample([&](std::int64_t index, const Cells& cells) {
      const std::string group = category_in(cells, column);
      if (group.empty())
        fail<DataError>("the group {} is empty; a split by group needs one in every row",
                        in_quotes(column.coding.name));
      keys[index] = static_cast<double>(numbers.emplace(group, numbers.size()).first->second);
    });
    return keys;
  }

  std::shared_ptr<const Table> table_;
  std::optional<Indices> chosen_;
  std::optional<Preparation> given_;
  /// Set with the schema, under its lock.
  mutable std::optional<RowCoder> coder_;
  mutable std::optional<std::size_t> id_column_;
};

}  // namespace

Source open_table(std::shared_ptr<const Rows> rows, const OpenOptions& options) {
  return Source(std::make_shared<TableReader>(std::make_shared<Table>(std::move(rows), options),
                                              std::nullopt, std::nullopt));
}

}  // namespace covey::data
