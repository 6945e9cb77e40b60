// Some or all rows of a table as samples, under a coding that is fitted to them or given.

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/wording.h"
#include "data/images/decoding.h"
#include "data/sample_keys.h"
#include "data/tables/coded_rows.h"
#include "data/tables/coding.h"
#include "data/tables/column_notes.h"
#include "data/tables/leaks.h"
#include "data/tables/picture_column.h"
#include "data/tables/row_keys.h"
#include "data/text/text_columns.h"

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
std::shared_ptr<const Table> as_picture_list(const Table& table, const Preprocessing& wanted) {
  const std::optional<std::size_t> pictures = find_picture_column(table);
  if (!pictures) return nullptr;
  OpenOptions options = table.options;
  options.image = table.header.name(*pictures);
  options.channels = channels_in(wanted);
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

class TableReader final : public SampleReader,
                          public HasIds,
                          public HasSplitKeys,
                          public HasGroups {
 public:
  /// Without `chosen` rows it has all, and without a `given` preprocessing it fits its own.
  TableReader(std::shared_ptr<const Table> table, std::optional<Indices> chosen,
              std::optional<Preprocessing> given)
      : SampleReader({table->name(), table->rows->description().format,
                      chosen ? std::ssize(*chosen) : table->rows->description().count}),
        table_(std::move(table)),
        chosen_(std::move(chosen)),
        given_(std::move(given)) {}

  void read(const Visit& visit, std::span<std::byte* const> destinations) const override {
    if (!schema().is_cheap) return SampleReader::read(visit, destinations);
    const std::int64_t row = number_of(visit.index);
    const auto room_for = [&](std::optional<std::size_t> field) {
      return field ? destinations[*field] : nullptr;
    };
    read_cells(row, {room_for(layout_.features), room_for(layout_.ids), room_for(layout_.weight),
                     room_for(layout_.target)});
  }

  Sample fetch(const Visit& visit, const Wanted& wanted) const override {
    const std::vector<Field>& fields = schema().fields;
    const std::int64_t row = number_of(visit.index);
    Sample sample(fields.size());
    if (layout_.aside && wanted[*layout_.aside]) sample[*layout_.aside] = text_or_picture(row);
    const auto room_for = [&](std::optional<std::size_t> field) -> std::byte* {
      if (!field || !wanted[*field]) return nullptr;
      sample[*field].tensor = Tensor::uninitialized(fields[*field].dtype, fields[*field].shape);
      return sample[*field].tensor.mutable_bytes();
    };
    read_cells(row, {room_for(layout_.features), room_for(layout_.ids), room_for(layout_.weight),
                     room_for(layout_.target)});
    return sample;
  }

  std::int64_t number_of(std::int64_t index) const override {
    return chosen_ ? (*chosen_)[index] : index;
  }

  std::string place_of(std::int64_t index) const override {
    return table_->rows->place_of(number_of(index));
  }

  std::string id_of(std::int64_t index) const override {
    if (!id_column()) return std::to_string(number_of(index));
    return std::string(trimmed(cells_of(number_of(index))[*id_column()]));
  }

  std::string id_name() const override {
    return id_column() ? table_->header.name(*id_column()) : std::string(kUsualIdName);
  }

  Source subset(IndexList indices) const override {
    Indices rows = indices.all();
    for (std::int64_t& index : rows) index = number_of(index);
    return table_rows(table_, std::move(rows), given_);
  }

  Source reinterpreted(const Preprocessing& wanted) const override {
    Preprocessing preprocessing = wanted;
    take_text_from(table_->options.text, preprocessing);
    const auto coding = preprocessing.find<TableCoding>();
    if (!coding) {
      if (auto list = as_picture_list(*table_, preprocessing))
        return with_background_of(preprocessing,
                                  table_rows(std::move(list), chosen_, std::nullopt));
      fail<DataError>(
          "{}: this is a table, but the training data was none, so nothing says how to "
          "code its columns; give data of the kind that training had",
          description().name);
    }
    auto renamed = table_->rows->named_for(*coding);
    const auto table =
        renamed ? std::make_shared<Table>(std::move(renamed), table_->options) : table_;
    return coding->series ? table_windows(table, chosen_, preprocessing)
                          : table_rows(table, chosen_, preprocessing);
  }

  Source in_first_edition() const override {
    return table_rows(std::make_shared<Table>(table_->rows, table_->options, Edition::first),
                      chosen_, given_);
  }

  std::optional<SampleGroups> groups() const override { return groups_in(*table_, given_, *this); }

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
  /// Where each field is among all, if it is there.
  struct Layout {
    std::optional<std::size_t> features, ids, weight, target;
    /// Text or a picture.
    std::optional<std::size_t> aside;
  };

  /// Null for what is not wanted.
  struct Rooms {
    std::byte* features;
    std::byte* ids;
    std::byte* weight;
    std::byte* target;
  };

  void read_cells(std::int64_t row, const Rooms& rooms) const {
    if (rooms.features != nullptr || rooms.ids != nullptr)
      features_.of(*table_, roles_.features).read(row, rooms.features, rooms.ids);
    if (rooms.target != nullptr) targets_.of(*table_, roles_.targets).read(row, rooms.target);
    if (rooms.weight == nullptr) return;
    if (roles_.weights.empty()) {
      *reinterpret_cast<float*>(rooms.weight) = 1;
    } else {
      weights_.of(*table_, roles_.weights).read(row, rooms.weight);
    }
  }

  const std::optional<std::size_t>& id_column() const {
    schema();
    return roles_.id ? roles_.id : roles_.image;
  }

  Cells cells_of(std::int64_t row) const {
    Cells cells(table_->rows->description().columns.size());
    table_->rows->read(row, cells);
    return cells;
  }

  Cell text_or_picture(std::int64_t row) const {
    if (pictures_) return pictures_->reader().fetch({row}, {true})[0];
    const Cells cells = cells_of(row);
    return {at_place(table_->rows->place_of(row),
                     [&] { return text_ids(cells, roles_.text, *coding_->text); })};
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
  std::tuple<std::optional<TextCoding>, std::string, std::vector<std::string>> gather_text() const {
    if (roles_.text.empty()) return {};
    table_->rows->require_sure_encoding();
    const OpenOptions& options = table_->options;
    TextGatherer gatherer(roles_.text, options,
                          given_ ? given_->find<TableCoding>()->text : std::nullopt);
    for (const std::int64_t row : sound_rows({})) {
      const Cells cells = cells_of(row);
      try {
        at_place(table_->rows->place_of(row), [&] { gatherer.add(cells); });
      } catch (const DataError&) {
        if (options.on_error == OnError::fail) throw;
      }
    }
    TextCoding coding = gatherer.coding();
    coding.was_in_files = table_->rows->are_files();
    coding.columns.clear();
    for (const std::size_t column : roles_.text)
      coding.columns.push_back(table_->header.name(column));
    return {coding, gatherer.describe(coding), gatherer.warnings()};
  }

  /// Fits the columns to `statistics`, which are those of its features, targets and weights.
  std::shared_ptr<const TableCoding> fit(std::span<const ColumnStatistics> statistics,
                                         std::optional<TextCoding> text) const {
    auto coding = std::make_shared<TableCoding>(TableCoding{.text = std::move(text)});
    auto next = statistics.begin();
    for (std::vector<BoundColumn>* columns : {&roles_.features, &roles_.targets}) {
      for (BoundColumn& column : *columns) {
        at_place(description().name, [&] { fit_column(column, *next++); });
        (column.is_target ? coding->targets : coding->features).push_back(column.coding);
      }
    }
    coding->has_labels = roles_.has_labels;
    for (BoundColumn& column : roles_.weights) {
      fit_column(column, *next++);
      coding->weight = column.coding;
      if (column.coding.mean == 0)
        fail<DataError>("{}: the weight {} is zero in all rows", description().name,
                        in_quotes(column.coding.name));
    }
    if (const std::string& per = table_->options.per; !per.empty())
      coding->per = table_->key_column("per", per).coding;
    if (roles_.id) coding->id = table_->header.name(*roles_.id);
    if (roles_.image) coding->image = table_->header.name(*roles_.image);
    if (table_->options.header == false)
      coding->unnamed_columns = std::ssize(table_->rows->description().columns);
    return coding;
  }

  /// In the order of their names. Also sets `layout_`.
  std::vector<Field> fields_for(const TableCoding& coding) const {
    std::vector<Field> fields;
    const auto add = [&](std::string_view name, DType dtype, const Shape& shape) {
      fields.push_back({std::string(name), dtype, shape});
      return fields.size() - 1;
    };
    if (coding.embedded_count() > 0)
      layout_.ids = add(kCategoriesField, DType::i32, {coding.embedded_count()});
    if (coding.has_features_aside() && coding.width() > 0)
      layout_.features = add(kFeaturesField, DType::f32, {coding.width()});
    if (coding.weight) layout_.weight = add(kWeightField, DType::f32, {});
    if (coding.text) {
      layout_.aside = add(kInputField, DType::i32, {kAny});
    } else if (pictures_) {
      layout_.aside = add(kInputField, pictures_->fields()[0].dtype, pictures_->fields()[0].shape);
    } else {
      layout_.features = add(kInputField, DType::f32, {coding.width()});
    }
    if (roles_.targets.empty()) return fields;
    layout_.target = coding.has_classes()
                         ? add(kTargetField, DType::i32, {})
                         : add(kTargetField, DType::f32, {std::ssize(roles_.targets)});
    return fields;
  }

  Schema make_schema() const override {
    if (description().size == 0) fail<DataError>("{}: there are no rows", description().name);
    std::shared_ptr<const TableCoding> coding = given_ ? given_->find<TableCoding>() : nullptr;
    const auto fitted_to = given_ ? given_->get<TableUse>().fitted_to : table_->rows;
    const bool is_from_elsewhere = fitted_to.lock() != table_->rows;
    roles_ = given_ ? match_columns(*table_, *coding,
                                    is_from_elsewhere && table_->edition != Edition::first)
                    : assign_roles(*table_);
    // A prediction reads no targets, so bad ones must not keep it from starting.
    std::vector<BoundColumn> columns = roles_.features;
    if (!given_) {
      columns.insert(columns.end(), roles_.targets.begin(), roles_.targets.end());
      columns.insert(columns.end(), roles_.weights.begin(), roles_.weights.end());
    }
    const Indices rows = sound_rows(columns);
    const std::vector<ColumnStatistics> statistics = gather(*table_, columns, rows);
    auto [text, text_treatment, text_warnings] = gather_text();

    if (!given_) coding = fit(statistics, std::move(text));
    coding_ = coding;

    Schema schema{.is_finite = true, .refits_subsets = true};
    Preprocessing& preprocessing = schema.preprocessing = preprocessing_for(coding);
    preprocessing.edit<TableUse>().fitted_to = fitted_to;
    if (given_) preprocessing.positive_label = given_->positive_label;
    if (roles_.image) {
      pictures_ = table_->pictures(*roles_.image);
      if (given_) pictures_ = pictures_->reader().reinterpreted(*given_);
      preprocessing.set(preprocessing_of(*pictures_).find<PictureDecoding>());
      schema.warn(pictures_->warnings());
    }
    schema.fields = fields_for(*coding);
    schema.is_cheap = !coding->has_features_aside();

    schema.note(table_->rows->notes());
    schema.note(table_->header.notes());
    schema.warn(table_->rows->warnings());
    schema.note(describe_columns(*table_, roles_, statistics, text_treatment));
    schema.warn(roles_.warnings);
    schema.warn(text_warnings);
    if (!given_ && !table_->options.window) schema.warn(describe_leaks(roles_, statistics));
    if (is_from_elsewhere) schema.warn(describe_surprises(roles_, statistics));
    return schema;
  }

  /// No option skips a row for want of a key, because it would still be a sample, on neither side
  /// of the split.
  std::vector<double> keys_in(std::vector<BoundColumn> columns, std::string_view purpose) const {
    schema();
    const RowKeys all(*table_, std::move(columns));
    const std::vector<bool> lacks_features = table_->bad_rows(roles_.features);
    const std::vector<bool> lacks_targets = table_->bad_rows(roles_.targets);
    std::vector<double> keys(description().size);
    for (std::int64_t index = 0; index < description().size; ++index) {
      const std::int64_t row = number_of(index);
      if (!lacks_features[row] && !lacks_targets[row]) keys[index] = all.at(row, purpose);
    }
    return keys;
  }

  std::shared_ptr<const Table> table_;
  std::optional<Indices> chosen_;
  std::optional<Preprocessing> given_;
  /// Set with the schema, under its lock.
  mutable ColumnRoles roles_;
  mutable Layout layout_;
  mutable std::shared_ptr<const TableCoding> coding_;
  mutable std::optional<Source> pictures_;

  mutable LazyRows features_;
  mutable LazyRows targets_;
  mutable LazyRows weights_;
};

}  // namespace

Source table_rows(std::shared_ptr<const Table> table, std::optional<Indices> chosen,
                  std::optional<Preprocessing> given) {
  return Source(
      std::make_shared<TableReader>(std::move(table), std::move(chosen), std::move(given)));
}

}  // namespace covey::data
