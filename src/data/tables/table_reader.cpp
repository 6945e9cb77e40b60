// Some or all rows of a table as samples, under a coding that is fitted to them or given.

#include <algorithm>
#include <cmath>
#include <map>

#include "base/fail.h"
#include "data/tables/cell_text.h"
#include "data/tables/fitting.h"
#include "data/tables/row_coder.h"
#include "data/tables/table.h"
#include "data/tables/text_columns.h"

namespace covey::data {
namespace {

using Cells = std::vector<std::string>;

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
      for (std::size_t field = 0; field < destinations.size(); ++field) {
        if (destinations[field] != nullptr) write_field(cells, field, destinations[field]);
      }
    });
  }

  Sample fetch(const Visit& visit, const Wanted& wanted) const override {
    const std::vector<Field>& fields = schema().fields;
    Cells cells;
    read_cells(visit.index, cells);
    Sample sample(fields.size());
    at_sample(*this, visit.index, [&] {
      for (std::size_t i = 0; i < fields.size(); ++i) {
        if (!wanted[i]) continue;
        const bool is_text = !fields[i].shape.is_known();
        sample[i].tensor = is_text
                               ? text_ids(cells, text_columns_, *schema().preparation.table->text)
                               : Tensor::uninitialized(fields[i].dtype, fields[i].shape);
        if (!is_text) write_field(cells, i, sample[i].tensor.mutable_bytes());
      }
    });
    return sample;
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

  Source subset(IndexList indices) const override {
    Indices rows = indices.all();
    for (std::int64_t& index : rows) index = number_of(index);
    return table_rows(table_, std::move(rows), given_);
  }

  Source reinterpreted(const Preparation& preparation) const override {
    if (!preparation.table) {
      fail<DataError>(
          "{}: this is a table, but the training data was none, so nothing says how to "
          "code its columns; give data of the kind that training had",
          description().name);
    }
    if (preparation.table->series) return table_windows(table_, chosen_, preparation);
    auto renamed = table_->rows->named_for(*preparation.table);
    return table_rows(
        renamed ? std::make_shared<Table>(std::move(renamed), table_->options) : table_, chosen_,
        preparation);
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

  void write_field(const Cells& cells, std::size_t field, std::byte* to) const {
    if (schema().fields[field].name == kTargetField) return coder_->write_targets(cells, to);
    coder_->write_features(cells, reinterpret_cast<float*>(to));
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

  /// The coding of the text, if there is any, and what the user is told of it.
  std::pair<std::optional<TextCoding>, std::string> gather_text() const {
    if (text_columns_.empty()) return {};
    table_->rows->require_sure_encoding();
    const OpenOptions& options = table_->options;
    const TextCoding* given = given_ ? &*given_->table->text : nullptr;
    const std::int64_t own_length = options.max_length != 0 ? options.max_length : kUsualMaxLength;
    TextGatherer gatherer(text_columns_, given ? given->max_length : own_length, options.vocabulary,
                          given ? std::optional(given->vocabulary) : std::nullopt);
    for_each_row([&](std::int64_t, const Cells& cells) { gatherer.add(cells); });
    TextCoding coding{{}, own_length, description().format == "text_files", gatherer.vocabulary()};
    for (const std::size_t column : text_columns_)
      coding.columns.push_back(table_->header.name(column));
    return {coding, gatherer.describe(coding.vocabulary)};
  }

  Preparation fit(ColumnPlan& plan, const std::vector<ColumnStatistics>& statistics,
                  std::optional<TextCoding> text) const {
    auto coding = std::make_shared<TableCoding>(TableCoding{.text = std::move(text)});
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

    text_columns_ = plan.text;
    auto [text, text_treatment] = gather_text();

    Schema schema;
    schema.preparation =
        given_ ? preparation_for(given_->table) : fit(plan, statistics, std::move(text));
    if (given_) schema.preparation.positive_label = given_->positive_label;
    schema.fields = coder_.emplace(plan.columns).fields(!text_columns_.empty());
    schema.notes = table_->rows->notes();
    for (std::string& line : describe_columns(header, plan, statistics, text_treatment))
      schema.notes.push_back(std::move(line));
    schema.is_finite = true;
    return schema;
  }

  /// Calls `visit(index, cells)` for each row that can be read. No option skips its errors, because
  /// such a row would still be a sample, on neither side of the split.
  template <class Visitor>
  void for_each_sample(const Visitor& visit) const {
    std::vector<float> x(schema().preparation.table->width());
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
    const BoundColumn column = table_->key_column("time", table_->options.time);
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
    const BoundColumn column = table_->key_column("group", table_->options.group);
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
  mutable std::vector<std::size_t> text_columns_;
};

}  // namespace

Source table_rows(std::shared_ptr<const Table> table, std::optional<Indices> chosen,
                  std::optional<Preparation> given) {
  return Source(
      std::make_shared<TableReader>(std::move(table), std::move(chosen), std::move(given)));
}

}  // namespace covey::data
