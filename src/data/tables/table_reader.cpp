// Some or all rows of a table as samples, under a coding that is fitted to them or given.

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "data/backgrounds.h"
#include "data/tables/coded_rows.h"
#include "data/tables/column_notes.h"
#include "data/tables/picture_column.h"
#include "data/tables/row_keys.h"
#include "data/tables/text_columns.h"

namespace covey::data {
namespace {

using Cells = std::vector<std::string>;

/// Codes a table's rows when the first is read, since some readers are only there to be split.
class LazyRows {
 public:
  const CodedRows& of(const Table& table, std::span<const BoundColumn> columns) {
    if (!is_made_) {
      const std::scoped_lock lock(mutex_);
      if (!rows_) rows_ = table.coded(columns);
      is_made_ = true;
    }
    return *rows_;
  }

 private:
  std::mutex mutex_;
  std::atomic<bool> is_made_ = false;
  std::shared_ptr<const CodedRows> rows_;
};

/// The table as no more than a list of its pictures and their labels, if it has pictures.
std::shared_ptr<const Table> as_picture_list(const Table& table, const Preparation& wanted) {
  const std::optional<std::size_t> pictures = find_picture_column(table);
  if (!pictures) return nullptr;
  OpenOptions options = table.options;
  options.image = table.header.name(*pictures);
  options.channels = wanted.channels;
  const std::optional<std::size_t> label = find_label_column(table, *pictures);
  if (options.target.empty() && label) options.target = {table.header.name(*label)};
  options.categorical = options.target;
  options.ignore = table.header.names();
  std::erase_if(options.ignore, [&](const std::string& name) {
    return name == options.image ||
           (!options.target.empty() &&
            table.header.find(name) == table.header.find(options.target[0]));
  });
  return std::make_shared<Table>(table.rows, options);
}

class TableReader final : public SampleReader {
 public:
  /// Without `chosen` rows it has all, and without a `given` preparation it fits its own.
  TableReader(std::shared_ptr<const Table> table, std::optional<Indices> chosen,
              std::optional<Preparation> given)
      : SampleReader({table->name(), table->rows->description().format,
                      chosen ? std::ssize(*chosen) : table->rows->description().count}),
        table_(std::move(table)),
        chosen_(std::move(chosen)),
        given_(std::move(given)) {}

  void read(const Visit& visit, std::span<std::byte* const> destinations) const override {
    if (!schema().is_cheap) return SampleReader::read(visit, destinations);
    const std::int64_t row = number_of(visit.index);
    if (destinations[0] != nullptr) features().read(row, destinations[0]);
    if (destinations.size() > 1 && destinations[1] != nullptr) targets().read(row, destinations[1]);
  }

  Sample fetch(const Visit& visit, const Wanted& wanted) const override {
    const std::vector<Field>& fields = schema().fields;
    const std::int64_t row = number_of(visit.index);
    Sample sample(fields.size());
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (!wanted[i]) continue;
      if (fields[i].name == kInputField && !schema().is_cheap) {
        sample[i] = text_or_picture(row);
        continue;
      }
      sample[i].tensor = Tensor::uninitialized(fields[i].dtype, fields[i].shape);
      (fields[i].name == kTargetField ? targets() : features())
          .read(row, sample[i].tensor.mutable_bytes());
    }
    return sample;
  }

  std::int64_t number_of(std::int64_t index) const override {
    return chosen_ ? (*chosen_)[index] : index;
  }

  std::string place_of(std::int64_t index) const override {
    return table_->rows->place_of(number_of(index));
  }

  std::string id_of(std::int64_t index) const override {
    if (!id_column()) return SampleReader::id_of(index);
    return std::string(trimmed(cells_of(number_of(index))[*id_column()]));
  }

  std::string id_name() const override {
    return id_column() ? table_->header.name(*id_column()) : SampleReader::id_name();
  }

  Source subset(IndexList indices) const override {
    Indices rows = indices.all();
    for (std::int64_t& index : rows) index = number_of(index);
    return table_rows(table_, std::move(rows), given_);
  }

  Source reinterpreted(const Preparation& preparation) const override {
    if (!preparation.table) {
      if (auto list = as_picture_list(*table_, preparation))
        return with_background_of(preparation, table_rows(std::move(list), chosen_, std::nullopt));
      fail<DataError>(
          "{}: this is a table, but the training data was none, so nothing says how to "
          "code its columns; give data of the kind that training had",
          description().name);
    }
    auto renamed = table_->rows->named_for(*preparation.table);
    const auto table =
        renamed ? std::make_shared<Table>(std::move(renamed), table_->options) : table_;
    return preparation.table->series ? table_windows(table, chosen_, preparation)
                                     : table_rows(table, chosen_, preparation);
  }

  Source in_first_edition() const override {
    return table_rows(std::make_shared<Table>(table_->rows, table_->options, Edition::first),
                      chosen_, given_);
  }

  std::vector<double> split_keys(SplitMethod method) const override {
    const OpenOptions& options = table_->options;
    if (method == SplitMethod::time && !options.time.empty())
      return keys_in(time_columns(*table_, options.time, options.time_of_day), "a split by time");
    if (method != SplitMethod::group || options.group.empty()) return {};
    std::vector<double> keys =
        keys_in({table_->key_column("group", options.group)}, "a split by group");
    std::map<double, std::size_t> numbers;  // As they first appear in these rows.
    for (double& key : keys)
      key = static_cast<double>(numbers.emplace(key, numbers.size()).first->second);
    return keys;
  }

 private:
  const CodedRows& features() const { return features_.of(*table_, plan_.features); }
  const CodedRows& targets() const { return targets_.of(*table_, plan_.targets); }

  const std::optional<std::size_t>& id_column() const {
    schema();
    return plan_.id ? plan_.id : plan_.image;
  }

  Cells cells_of(std::int64_t row) const {
    Cells cells(table_->rows->description().columns.size());
    table_->rows->read(row, cells);
    return cells;
  }

  Cell text_or_picture(std::int64_t row) const {
    if (pictures_) return pictures_->reader().fetch({row}, {true})[0];
    const Cells cells = cells_of(row);
    return {at_place(table_->rows->place_of(row), [&] {
      return text_ids(cells, plan_.text, *schema().preparation.table->text);
    })};
  }

  /// The rows whose cells among `columns` can be read. Any other is an error, unless it is to be
  /// skipped and is not the case of all.
  Indices sound_rows(std::span<const BoundColumn> columns) const {
    const std::vector<bool> are_bad = table_->bad_rows(columns);
    Indices rows;
    rows.reserve(description().size);
    for (std::int64_t index = 0; index < description().size; ++index) {
      const std::int64_t row = number_of(index);
      try {
        if (are_bad[row]) table_->check_row(row, columns);
        rows.push_back(row);
      } catch (const AmbiguityError&) {
        throw;
      } catch (const DataError&) {
        if (table_->options.on_error == OnError::fail) throw;
      }
    }
    if (rows.empty()) table_->check_row(number_of(0), columns);
    return rows;
  }

  /// The coding of the text, if there is any, and what the user is told of it.
  std::pair<std::optional<TextCoding>, std::string> gather_text() const {
    if (plan_.text.empty()) return {};
    table_->rows->require_sure_encoding();
    const OpenOptions& options = table_->options;
    const TextCoding* given = given_ ? &*given_->table->text : nullptr;
    const std::int64_t own_length = options.max_length != 0 ? options.max_length : kUsualMaxLength;
    TextGatherer gatherer(plan_.text, given ? given->max_length : own_length, options.vocabulary,
                          given ? std::optional(given->vocabulary) : std::nullopt);
    for (const std::int64_t row : sound_rows({})) {
      const Cells cells = cells_of(row);
      try {
        at_place(table_->rows->place_of(row), [&] { gatherer.add(cells); });
      } catch (const DataError&) {
        if (options.on_error == OnError::fail) throw;
      }
    }
    TextCoding coding{{}, own_length, description().format == "text_files", gatherer.vocabulary()};
    for (const std::size_t column : plan_.text)
      coding.columns.push_back(table_->header.name(column));
    return {coding, gatherer.describe(coding.vocabulary)};
  }

  /// Fits the plan's columns to `statistics`, which are those of its features and then its targets.
  std::shared_ptr<const TableCoding> fit(std::span<const ColumnStatistics> statistics,
                                         std::optional<TextCoding> text) const {
    auto coding = std::make_shared<TableCoding>(TableCoding{.text = std::move(text)});
    auto next = statistics.begin();
    for (std::vector<BoundColumn>* columns : {&plan_.features, &plan_.targets}) {
      for (BoundColumn& column : *columns) {
        at_place(description().name, [&] { fit_column(column, *next++); });
        (column.is_target ? coding->targets : coding->features).push_back(column.coding);
      }
    }
    if (plan_.id) coding->id = table_->header.name(*plan_.id);
    if (plan_.image) coding->image = table_->header.name(*plan_.image);
    if (table_->options.header == false)
      coding->unnamed_columns = std::ssize(table_->rows->description().columns);
    return coding;
  }

  std::vector<Field> fields_for(const TableCoding& coding) const {
    std::vector<Field> fields;
    if (!coding.has_features_aside()) {
      fields.push_back({std::string(kInputField), DType::f32, {coding.width()}});
    } else if (coding.width() > 0) {
      fields.push_back({std::string(kFeaturesField), DType::f32, {coding.width()}});
    }
    if (coding.text) fields.push_back({std::string(kInputField), DType::i32, {kAny}});
    if (pictures_) fields.push_back(pictures_->fields()[0]);
    if (plan_.targets.empty()) return fields;
    fields.push_back(
        coding.has_classes()
            ? Field{std::string(kTargetField), DType::i32, {}}
            : Field{std::string(kTargetField), DType::f32, {std::ssize(plan_.targets)}});
    return fields;
  }

  Schema make_schema() const override {
    if (description().size == 0) fail<DataError>("{}: there are no rows", description().name);
    const bool is_from_elsewhere = given_ && given_->fitted_to.lock() != table_->rows;
    plan_ = given_ ? match_columns(*table_, *given_->table,
                                   is_from_elsewhere && table_->edition != Edition::first)
                   : plan_columns(*table_);
    // A prediction reads no targets, so bad ones must not keep it from starting.
    std::vector<BoundColumn> columns = plan_.features;
    if (!given_) columns.insert(columns.end(), plan_.targets.begin(), plan_.targets.end());
    const Indices rows = sound_rows(columns);
    const std::vector<ColumnStatistics> statistics = gather(*table_, columns, rows);
    auto [text, text_treatment] = gather_text();

    Schema schema{.is_finite = true};
    Preparation& preparation = schema.preparation =
        preparation_for(given_ ? given_->table : fit(statistics, std::move(text)));
    preparation.fitted_to = given_ ? given_->fitted_to : table_->rows;
    if (given_) preparation.positive_label = given_->positive_label;
    if (plan_.image) {
      pictures_ = table_->pictures(*plan_.image);
      if (given_) pictures_ = pictures_->reader().reinterpreted(*given_);
      preparation.channels = preparation_of(*pictures_).channels;
      preparation.background = preparation_of(*pictures_).background;
      schema.warn(pictures_->warnings());
    }
    schema.fields = fields_for(*preparation.table);
    schema.is_cheap = !preparation.table->has_features_aside();

    schema.note(table_->rows->notes());
    schema.note(table_->header.notes());
    schema.warn(table_->rows->warnings());
    schema.note(describe_columns(*table_, plan_, statistics, text_treatment));
    schema.warn(plan_.warnings);
    if (is_from_elsewhere) schema.warn(describe_surprises(plan_, statistics));
    return schema;
  }

  /// No option skips a row for want of a key, because it would still be a sample, on neither side
  /// of the split.
  std::vector<double> keys_in(std::vector<BoundColumn> columns, std::string_view purpose) const {
    schema();
    const RowKeys all(*table_, std::move(columns));
    const std::vector<bool> lacks_features = table_->bad_rows(plan_.features);
    const std::vector<bool> lacks_targets = table_->bad_rows(plan_.targets);
    std::vector<double> keys(description().size);
    for (std::int64_t index = 0; index < description().size; ++index) {
      const std::int64_t row = number_of(index);
      if (!lacks_features[row] && !lacks_targets[row]) keys[index] = all.at(row, purpose);
    }
    return keys;
  }

  std::shared_ptr<const Table> table_;
  std::optional<Indices> chosen_;
  std::optional<Preparation> given_;
  /// Set with the schema, under its lock.
  mutable ColumnPlan plan_;
  mutable std::optional<Source> pictures_;

  mutable LazyRows features_;
  mutable LazyRows targets_;
};

}  // namespace

Source table_rows(std::shared_ptr<const Table> table, std::optional<Indices> chosen,
                  std::optional<Preparation> given) {
  return Source(
      std::make_shared<TableReader>(std::move(table), std::move(chosen), std::move(given)));
}

}  // namespace covey::data
