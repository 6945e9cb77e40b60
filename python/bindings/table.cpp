#include "table.h"

#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "data/tables/columns.h"
#include "train/training_data.h"

namespace covey::python {
namespace {

data::Column to_column(nb::handle name, nb::handle values) {
  if (nb::isinstance<nb::list>(values))
    return {nb::cast<std::string>(name), nb::cast<std::vector<std::string>>(values)};
  const Tensor tensor = to_tensor(nb::borrow<ArrayLike>(values));
  const auto numbers = tensor.values<double>();
  return {nb::cast<std::string>(name), std::vector<double>(numbers.begin(), numbers.end())};
}

}  // namespace

void set_times(data::OpenOptions& options, const std::optional<Patterns>& time,
               const DateFormat& date_format) {
  const std::vector<std::string> columns = time ? to_patterns(*time) : std::vector<std::string>();
  if (columns.size() > 2) throw ArgumentError("time takes a column, or a date's and a clock's");
  if (!columns.empty()) options.time = columns[0];
  if (columns.size() == 2) options.time_of_day = columns[1];
  if (date_format) options.date_format = *date_format;
}

bool is_data_frame(PyObject* object) { return PyObject_HasAttrString(object, "columns") != 0; }

data::Source to_table(nb::handle columns, const data::OpenOptions& options) {
  std::vector<data::Column> copies;
  const nb::object described = call_helper("covey._columns", "as_columns", nb::make_tuple(columns));
  std::vector<bool> are_categorical;
  for (const nb::handle column : described) {
    copies.push_back(to_column(column[0], column[1]));
    are_categorical.push_back(nb::cast<bool>(column[2]));
  }
  return data::from_typed_columns(std::move(copies), std::move(are_categorical), options);
}

Tensor to_tensor_like(nb::handle frame, const data::Preparation& training) {
  return to_tensor(nb::borrow<ArrayLike>(
      call_helper("covey._columns", "in_order", nb::make_tuple(frame, training.input_columns))));
}

data::Source from_frame(nb::handle frame, nb::handle targets, const data::Preparation* training) {
  const bool is_table = training != nullptr
                            ? training->table != nullptr
                            : !nb::cast<bool>(call_helper("covey._columns", "is_array",
                                                          nb::make_tuple(frame, targets)));
  std::vector<std::string> names;
  if (is_table) {
    if (training != nullptr) {
      for (const data::ColumnCoding& target : training->table->targets)
        names.push_back(target.name);
    }
    const nb::object both =
        call_helper("covey._columns", "with_targets", nb::make_tuple(frame, targets, names));
    return to_table(both[0], {.target = nb::cast<std::vector<std::string>>(both[1])});
  }
  const Tensor y = to_tensor(nb::borrow<ArrayLike>(targets));
  if (training != nullptr) names = training->input_columns;
  if (names.empty()) {
    for (const nb::handle name : frame.attr("columns")) names.emplace_back(nb::str(name).c_str());
  }
  return data::amended(data::from_arrays(to_tensor_like(frame, {.input_columns = names}), y),
                       [names](data::Schema& schema) { schema.preparation.input_columns = names; });
}

data::Source to_training_source(const SourceLike& given, const Trial& first) {
  const data::Inheritance earlier = inheritance_of(first.start_from);
  const bool is_usable = earlier.preparation && earlier.has_inputs &&
                         !(earlier.preparation->table && earlier.preparation->table->series);
  return to_source(given, is_usable ? earlier.preparation.get() : nullptr);
}

void bind_table(nb::module_& data) {
  nb::enum_<data::OnError>(data, "OnError", "What becomes of a damaged row, record or image.")
      .value("fail", data::OnError::fail)
      .value("skip", data::OnError::skip);
  using Name = std::optional<std::string>;
  using Limits = std::optional<text::VocabularyOptions>;
  data.def(
      "from_texts",
      [](const std::vector<std::string>& texts,
         const std::vector<std::variant<std::string, std::int64_t>>& labels,
         const Name& positive_class, const Limits& vocabulary, std::int64_t max_length) {
        std::vector<std::string> names;
        for (const auto& label : labels)
          names.push_back(label.index() == 0 ? std::get<0>(label)
                                             : std::to_string(std::get<1>(label)));
        return data::from_texts(texts, names,
                                {.positive_class = positive_class.value_or(""),
                                 .vocabulary = vocabulary.value_or(text::VocabularyOptions()),
                                 .max_length = max_length});
      },
      "texts"_a, "labels"_a = nb::tuple(), nb::kw_only(), "positive_class"_a = nb::none(),
      "vocabulary"_a = nb::none(), "max_length"_a = 0,
      "Texts, each with its class unless there are no `labels`. The options are those of `open`.");
  data.def(
      "from_columns",
      [](const TableLike& columns, const Patterns& target, const Name& positive_class,
         const Named<data::OnError>& on_error, const Name& id, const Patterns& ignore,
         const Patterns& categorical, const Patterns& numeric, const Name& group,
         const std::optional<Patterns>& time, const Name& decimal, const Patterns& text,
         const Limits& vocabulary, std::int64_t max_length,
         const std::optional<data::Window>& window, const DateFormat& date_format,
         const Name& image) {
        data::OpenOptions options{.target = to_patterns(target),
                                  .positive_class = positive_class.value_or(""),
                                  .on_error = to_enum(on_error),
                                  .id = id.value_or(""),
                                  .ignore = to_patterns(ignore),
                                  .categorical = to_patterns(categorical),
                                  .numeric = to_patterns(numeric),
                                  .group = group.value_or(""),
                                  .decimal = decimal.value_or(""),
                                  .text = to_patterns(text),
                                  .vocabulary = vocabulary.value_or(text::VocabularyOptions()),
                                  .max_length = max_length,
                                  .window = window,
                                  .image = image.value_or("")};
        set_times(options, time, date_format);
        return to_table(columns, options);
      },
      "columns"_a, nb::kw_only(), "target"_a = nb::tuple(), "positive_class"_a = nb::none(),
      "on_error"_a = "fail", "id"_a = nb::none(), "ignore"_a = nb::tuple(),
      "categorical"_a = nb::tuple(), "numeric"_a = nb::tuple(), "group"_a = nb::none(),
      "time"_a = nb::none(), "decimal"_a = nb::none(), "text"_a = nb::tuple(),
      "vocabulary"_a = nb::none(), "max_length"_a = 0, "window"_a = nb::none(),
      "date_format"_a = nb::none(), "image"_a = nb::none(),
      "A table from a dict of lists or arrays, or from a pandas DataFrame, coded as a CSV file of "
      "the same values is. None, NaN and NaT are empty cells. The options are those of `open`.");
}

}  // namespace covey::python
