#include "table.h"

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

data::Source to_table(nb::handle columns, const data::OpenOptions& options) {
  std::vector<data::Column> copies;
  const nb::object pairs = call_helper("covey._columns", "as_columns", nb::make_tuple(columns));
  for (const nb::handle pair : pairs) copies.push_back(to_column(pair[0], pair[1]));
  return data::from_columns(std::move(copies), options);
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
         const Patterns& categorical, const Patterns& numeric, const Name& group, const Name& time,
         const Name& decimal, const Patterns& text, const Limits& vocabulary,
         std::int64_t max_length, const std::optional<data::Window>& window) {
        return to_table(columns, {.target = to_patterns(target),
                                  .positive_class = positive_class.value_or(""),
                                  .on_error = to_enum(on_error),
                                  .id = id.value_or(""),
                                  .ignore = to_patterns(ignore),
                                  .categorical = to_patterns(categorical),
                                  .numeric = to_patterns(numeric),
                                  .group = group.value_or(""),
                                  .time = time.value_or(""),
                                  .decimal = decimal.value_or(""),
                                  .text = to_patterns(text),
                                  .vocabulary = vocabulary.value_or(text::VocabularyOptions()),
                                  .max_length = max_length,
                                  .window = window});
      },
      "columns"_a, nb::kw_only(), "target"_a = nb::tuple(), "positive_class"_a = nb::none(),
      "on_error"_a = "fail", "id"_a = nb::none(), "ignore"_a = nb::tuple(),
      "categorical"_a = nb::tuple(), "numeric"_a = nb::tuple(), "group"_a = nb::none(),
      "time"_a = nb::none(), "decimal"_a = nb::none(), "text"_a = nb::tuple(),
      "vocabulary"_a = nb::none(), "max_length"_a = 0, "window"_a = nb::none(),
      "A table from a dict of lists or arrays, or from a pandas DataFrame, coded as a CSV file of "
      "the same values is. None, NaN and NaT are empty cells. The options are those of `open`.");
}

}  // namespace covey::python
