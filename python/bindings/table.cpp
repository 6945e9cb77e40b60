#include "table.h"

#include "covey/pictures.h"
#include "data/arrays/arrays.h"
#include "data/images/image_files.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "data/tables/columns.h"
#include "data/text/text_files.h"
#include "keywords.h"
#include "train/data_splits.h"

namespace covey::python {
namespace {

using Labels = std::vector<std::variant<std::string, std::int64_t>>;

std::vector<std::string> names_of(const Labels& labels) {
  std::vector<std::string> names;
  for (const auto& label : labels)
    names.push_back(label.index() == 0 ? std::get<0>(label) : std::to_string(std::get<1>(label)));
  return names;
}

/// From what `covey._columns.as_columns` gives.
data::Frame copies_of(nb::handle described) {
  data::Frame frame;
  for (const nb::handle given : described) {
    data::Column& column =
        frame.columns.emplace_back(data::Column{nb::cast<std::string>(given[0]), {}});
    frame.are_categorical.push_back(nb::cast<bool>(given[2]));
    if (nb::isinstance<nb::list>(given[1])) {
      column.values = nb::cast<std::vector<std::string>>(given[1]);
      continue;
    }
    const Tensor tensor = to_tensor(nb::borrow<ArrayLike>(given[1]));
    const auto numbers = tensor.values<double>();
    column.values = std::vector<double>(numbers.begin(), numbers.end());
  }
  return frame;
}

/// An Arrow stream may be read only once.
nb::object as_frame(nb::handle table) {
  return call_helper("covey._arrow", "as_frame", nb::make_tuple(table));
}

Tensor in_order(nb::handle frame, const std::vector<std::string>& names) {
  return to_tensor(nb::borrow<ArrayLike>(
      call_helper("covey._columns", "in_order", nb::make_tuple(frame, names))));
}

}  // namespace

bool is_data_frame(PyObject* object) {
  const auto has = [&](const char* name) { return PyObject_HasAttrString(object, name) != 0; };
  // A single column may be a stream too.
  return has("columns") || (has("__arrow_c_stream__") && !has("dtype") && !has("type"));
}

data::Frame to_columns(nb::handle table) {
  return copies_of(call_helper("covey._columns", "as_columns", nb::make_tuple(as_frame(table))));
}

data::Frame read_columns(const std::filesystem::path& path, const std::string& format) {
  const WithGil gil;
  const nb::object read = call_helper("covey._files", "read_columns", nb::make_tuple(path, format));
  if (nb::isinstance<nb::str>(read)) throw DataError(nb::cast<std::string>(read));
  return copies_of(read);
}

data::Source to_table(nb::handle columns, const data::OpenOptions& options) {
  return data::from_frame(to_columns(columns), options);
}

Tensor to_tensor_like(nb::handle frame, const data::Preprocessing& training) {
  return in_order(as_frame(frame), training.get<data::NamedColumns>().names);
}

data::Source from_frame_and_targets(nb::handle table, nb::handle given_targets,
                                    const data::Preprocessing* training) {
  const nb::object frame = as_frame(table);
  const nb::object targets =
      is_data_frame(given_targets.ptr()) ? as_frame(given_targets) : nb::borrow(given_targets);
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
  bind_record<data::BinnedNumbers>(
      data, "BinnedNumbers",
      "A coding for `numbers`: `count` piecewise-linear bins with equally many rows.");
  bind_enum<data::OnError>(data, "OnError", "What becomes of a damaged row, record or image.");
  define<Keywords{.without = data::kAllTopics & ~data::kTextsFormat.topics}>(
      data, "from_texts",
      [](const std::vector<std::string>& texts, const Labels& labels,
         const data::OpenOptions& options) {
        return data::from_texts(texts, names_of(labels), options);
      },
      "Texts, each with its class unless there are no `labels`. The options are those of `open`.",
      "texts"_a, "labels"_a = nb::tuple());
  define<Keywords{.without = data::kAllTopics & ~data::kPictureFolderFormat.topics}>(
      data, "from_pictures",
      [](const std::vector<std::filesystem::path>& files, const Labels& labels,
         const data::OpenOptions& options) {
        return without_gil([&] { return data::from_pictures(files, names_of(labels), options); });
      },
      "Picture files in the order given, each with its class unless there are no `labels`. The\n"
      "options are those of `open`.",
      "files"_a, "labels"_a = nb::tuple());
  define<Keywords{.without = data::kAllTopics & ~data::kColumnsFormat.topics}>(
      data, "from_columns",
      [](const TableLike& columns, const data::OpenOptions& options) {
        return to_table(columns, options);
      },
      "A table from a dict of lists or arrays, a pandas DataFrame, or anything with the Arrow C\n"
      "stream interface, coded as a CSV file of the same values is.\n\nNone, NaN and NaT are empty "
      "cells. The options are those of `open`.",
      "columns"_a);
}

}  // namespace covey::python
