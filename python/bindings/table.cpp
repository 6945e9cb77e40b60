#include "table.h"

#include "data/arrays/arrays.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "data/tables/columns.h"
#include "data/text/text_files.h"
#include "keywords.h"
#include "train/data_splits.h"

namespace covey::python {
namespace {

data::Column to_column(nb::handle name, nb::handle values) {
  if (nb::isinstance<nb::list>(values))
    return {nb::cast<std::string>(name), nb::cast<std::vector<std::string>>(values)};
  const Tensor tensor = to_tensor(nb::borrow<ArrayLike>(values));
  const auto numbers = tensor.values<double>();
  return {nb::cast<std::string>(name), std::vector<double>(numbers.begin(), numbers.end())};
}

Tensor in_order(nb::handle frame, const std::vector<std::string>& names) {
  return to_tensor(nb::borrow<ArrayLike>(
      call_helper("covey._columns", "in_order", nb::make_tuple(frame, names))));
}

}  // namespace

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

Tensor to_tensor_like(nb::handle frame, const data::Preprocessing& training) {
  return in_order(frame, training.get<data::NamedColumns>().names);
}

data::Source from_frame(nb::handle frame, nb::handle targets, const data::Preprocessing* training) {
  const bool is_table = training != nullptr
                            ? training->find<data::TableCoding>() != nullptr
                            : !nb::cast<bool>(call_helper("covey._columns", "is_array",
                                                          nb::make_tuple(frame, targets)));
  std::vector<std::string> names;
  if (is_table) {
    if (training != nullptr) {
      for (const data::ColumnCoding& target : training->find<data::TableCoding>()->targets)
        names.push_back(target.name);
    }
    const nb::object both =
        call_helper("covey._columns", "with_targets", nb::make_tuple(frame, targets, names));
    return to_table(both[0], {.target = nb::cast<std::vector<std::string>>(both[1])});
  }
  const Tensor y = to_tensor(nb::borrow<ArrayLike>(targets));
  if (training != nullptr) names = training->get<data::NamedColumns>().names;
  if (names.empty()) {
    for (const nb::handle name : frame.attr("columns")) names.emplace_back(nb::str(name).c_str());
  }
  return data::amended(data::from_arrays(in_order(frame, names), y), [names](data::Schema& schema) {
    schema.preprocessing.edit<data::NamedColumns>().names = names;
  });
}

data::Source to_training_source(const SourceLike& given, const Trial& first) {
  const data::Inheritance earlier = inheritance_of(first.start_from);
  const bool is_usable = earlier.preprocessing && earlier.has_inputs &&
                         !(earlier.preprocessing->find<data::TableCoding>() &&
                           earlier.preprocessing->find<data::TableCoding>()->series);
  return to_source(given, is_usable ? earlier.preprocessing.get() : nullptr);
}

void bind_table(nb::module_& data) {
  bind_enum<data::OnError>(data, "OnError", "What becomes of a damaged row, record or image.");
  define<Keywords{.without = data::kAllTopics & ~data::kTextsFormat.topics}>(
      data, "from_texts",
      [](const std::vector<std::string>& texts,
         const std::vector<std::variant<std::string, std::int64_t>>& labels,
         const data::OpenOptions& options) {
        std::vector<std::string> names;
        for (const auto& label : labels)
          names.push_back(label.index() == 0 ? std::get<0>(label)
                                             : std::to_string(std::get<1>(label)));
        return data::from_texts(texts, names, options);
      },
      "Texts, each with its class unless there are no `labels`. The options are those of `open`.",
      "texts"_a, "labels"_a = nb::tuple());
  define<Keywords{.without = data::kAllTopics & ~data::kColumnsFormat.topics}>(
      data, "from_columns",
      [](const TableLike& columns, const data::OpenOptions& options) {
        return to_table(columns, options);
      },
      "A table from a dict of lists or arrays, or from a pandas DataFrame, coded as a CSV file of "
      "the same values is. None, NaN and NaT are empty cells. The options are those of `open`.",
      "columns"_a);
}

}  // namespace covey::python
