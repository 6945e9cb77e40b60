#include "covey/pictures.h"
#include "data/images/decoding.h"
#include "data/open.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "keywords.h"
#include "models/model_state.h"
#include "table.h"

namespace covey {

/// Its warnings go to Python's own.
constexpr auto options_of(Of<PredictOptions>) {
  using Kind = PredictOptions;
  return std::tuple(Option{"batch_size", &Kind::batch_size}, Option{"threads", &Kind::threads},
                    Option{"pool", &Kind::pool}, Option{"device", &Kind::device},
                    Option{"precision", &Kind::precision});
}

}  // namespace covey

namespace covey::python {
namespace {

/// Returns `compute(options)`, run without the GIL, and passes its warnings on to Python.
template <class Compute>
auto with_warnings(PredictOptions options, const Compute& compute) {
  std::vector<std::string> warnings;
  options.on_warning = [&](const std::string& warning) { warnings.push_back(warning); };
  auto result = without_gil([&] { return compute(options); });
  warn_of(warnings);
  return result;
}

/// Binds a method that takes some data, which `convert(model, given)` makes ready, and
/// `PredictOptions` as keywords.
template <class Given, class Convert, class Method>
void define_with_options(nb::class_<Model>& model, const char* name, const char* argument,
                         Convert convert, Method method, const char* doc) {
  const auto call = [=](const Model& self, const Given& given, const PredictOptions& keywords) {
    const auto ready = convert(self, given);
    return with_warnings(
        keywords, [&](const PredictOptions& options) { return method(self, ready, options); });
  };
  define(model, name, call, doc, nb::arg(argument));
}

/// It would otherwise pass for a dict.
class DataFrame : public nb::object {
  NB_OBJECT_DEFAULT(DataFrame, object, "covey._columns.DataFrame", is_data_frame)
};

/// Whether `given` is raw columns, for a model that was trained on a table.
bool is_columns(const Model& model, nb::handle given) {
  if (!model.state().graph().preprocessing.find<data::TableCoding>()) return false;
  if (is_data_frame(given.ptr())) return true;
  if (!nb::isinstance<nb::dict>(given)) return false;
  // Features that are coded already come as "x" alone, with several in each row.
  const auto names = nb::borrow<nb::dict>(given);
  return !names.contains("x") ||
         nb::cast<int>(call_helper("numpy", "ndim", nb::make_tuple(names["x"]))) < 2;
}

data::Source to_data(const Model& model, nb::handle given) {
  if (std::filesystem::path path; nb::try_cast(given, path))
    return without_gil([&] {
      return data::open_like(model.state().graph().preprocessing, path,
                             {.read_columns = read_columns});
    });
  return is_columns(model, given)
             ? to_table(given)
             : to_source(nb::borrow<SourceLike>(given), &model.state().graph().preprocessing);
}

nb::typed<nb::dict, std::string, nb::any> forecast(const Model& model, const SourceLike& given,
                                                   const PredictOptions& keywords) {
  const data::Source source = to_data(model, given);
  nb::dict table;
  for (const auto& [name, values] : with_warnings(keywords, [&](const PredictOptions& options) {
         return model.forecast(source, options);
       })) {
    const auto* numbers = std::get_if<std::vector<double>>(&values);
    table[nb::str(name.c_str())] = numbers != nullptr ? to_array({{std::ssize(*numbers)}, *numbers})
                                                      : nb::cast(std::get<1>(values));
  }
  return table;
}

struct ExplainKeywords : ExplainOptions, PredictOptions {};

constexpr auto options_of(Of<ExplainKeywords>) {
  return std::tuple_cat(
      std::tuple(Option{"metric", &ExplainOptions::metric, kOptional},
                 Option{"rows", &ExplainOptions::rows}, Option{"seed", &ExplainOptions::seed}),
      rows_of<PredictOptions>());
}

nb::typed<nb::dict, std::string, double> explain(const Model& model, const SourceLike& given,
                                                 const ExplainKeywords& keywords) {
  const data::Source source = to_data(model, given);
  const Importance importance = with_warnings(keywords, [&](const PredictOptions& options) {
    return model.explain(source, keywords, options);
  });
  nb::dict columns;
  for (const auto& [name, loss] : importance.columns) columns[nb::cast(name)] = loss;
  return columns;
}

using NamedInputs = std::variant<data::Source, NamedTensors>;
using PlainInput = std::variant<data::Source, Tensor>;

NamedInputs to_named(const Model& model, const NamedArrays& arrays) {
  const nb::object given = nb::cast(arrays);
  return is_columns(model, given) ? NamedInputs(to_table(given)) : NamedInputs(to_tensors(arrays));
}

/// Those of a list of paths, for a model that was trained on picture files.
std::optional<data::Source> to_pictures(const Model& model, nb::handle given) {
  std::vector<std::filesystem::path> paths;
  if (data::channels_in(model.state().graph().preprocessing) == 0 || !nb::try_cast(given, paths) ||
      paths.empty())
    return std::nullopt;
  return without_gil([&] { return data::from_pictures(paths); });
}

PlainInput to_plain(const Model& model, nb::handle given) {
  const bool is_path = nb::isinstance<nb::str>(given) || nb::hasattr(given, "__fspath__");
  const auto table = model.state().graph().preprocessing.find<data::TableCoding>();
  const bool takes_texts = table && table->text;
  if (takes_texts && !is_path && !is_columns(model, given))
    return data::from_texts(nb::cast<std::vector<std::string>>(
        call_helper("covey._columns", "as_texts", nb::make_tuple(given))));
  try {
    if (is_path || is_columns(model, given)) return to_data(model, given);
  } catch (MissingFileError& error) {
    if (takes_texts && nb::isinstance<nb::str>(given))
      error.add_note("a string is taken for a path; put a text in a list");
    throw;
  }
  if (std::optional<data::Source> pictures = to_pictures(model, given)) return *pictures;
  return is_data_frame(given.ptr()) ? to_tensor_like(given, model.state().graph().preprocessing)
                                    : to_tensor(nb::borrow<ArrayLike>(given));
}

NamedTensors predict_named(const Model& model, const NamedInputs& inputs,
                           const PredictOptions& options) {
  return std::visit([&](const auto& given) { return model.predict(given, options); }, inputs);
}

Tensor predict_plain(const Model& model, const PlainInput& inputs, const PredictOptions& options) {
  if (const auto* tensor = std::get_if<Tensor>(&inputs)) return model.predict(*tensor, options);
  if (model.outputs().size() != 1)
    throw nb::type_error(
        "the model has several outputs; give it a data.Source, to get them by name");
  return model.predict(std::get<data::Source>(inputs), options).begin()->second;
}

nb::bytes to_bytes(const Model& model) {
  const std::string bytes = model.to_bytes();
  return nb::bytes(bytes.data(), bytes.size());
}

using CustomOps = std::vector<CustomOp>;

Model from_bytes(const nb::bytes& bytes, const CustomOps& custom_ops) {
  return Model::from_bytes({bytes.c_str(), bytes.size()}, {custom_ops});
}

template <auto Load>
Model load_with(const std::filesystem::path& folder, const CustomOps& custom_ops) {
  return without_gil([&] { return Load(folder, {custom_ops}); });
}

/// A column of whole numbers names its groups by their digits.
using GroupName = std::variant<std::string, std::int64_t>;

std::string text_of(const GroupName& name) {
  const auto* number = std::get_if<std::int64_t>(&name);
  return number != nullptr ? std::to_string(*number) : std::get<std::string>(name);
}

void bind_group_result(nb::module_& module) {
  bind_enum<GroupStatus>(
      module, "GroupStatus",
      "Whether a group has weights of its own, or why it gets the common model.");
  nb::class_<GroupResult>(module, "GroupResult",
                          "What has become of one value of the data's `per`.")
      .def_ro("name", &GroupResult::name, "The value, as text.")
      .def_ro("status", &GroupResult::status, "Whether it has weights of its own.")
      .def_ro("train_samples", &GroupResult::train_samples, "How many it had.")
      .def_ro("validation_samples", &GroupResult::validation_samples, "How many it was judged on.")
      .def_ro("best_epoch", &GroupResult::best_epoch, "That of its own weights, or 0.")
      .def_ro("metric", &GroupResult::metric, "The one that trials were ranked by, such as 'rmse'.")
      .def_ro("common_score", &GroupResult::common_score,
              "The common model's, on its validation samples.")
      .def_ro("score", &GroupResult::score, "That of the weights that it gets.")
      .def_ro("gain", &GroupResult::gain, "By how much `score` is the better of the two.")
      .def_ro("error", &GroupResult::error, "Why it failed, if it did.")
      .def("__repr__", [](nb::handle self) {
        return represent(self, {"name", "status", "common_score", "score"});
      });
}

void bind_groups(nb::class_<Model>& model) {
  model
      .def("groups", &Model::groups,
           "For a model that was trained with `per`: its groups, largest gain first.")
      .def(
          "for_group",
          [](const Model& self, const GroupName& name) { return self.for_group(text_of(name)); },
          "name"_a, "The model that one group gets, by itself.")
      .def("common", &Model::common, "The model that all other groups get, by itself.")
      .def(
          "with_group",
          [](const Model& self, const GroupName& name, const Model& other) {
            return self.with_group(text_of(name), other);
          },
          "name"_a, "model"_a,
          "A copy in which a group, which may be new, is predicted by `model`.");
}

}  // namespace

void bind_model(nb::module_& module) {
  bind_group_result(module);
  nb::class_<Model> model(
      module, "Model",
      "A trained network as data, which needs none of the code that built it.\n\n"
      "It never changes, can be pickled, and may be called from any number of threads.");
  define_with_options<data::Source>(
      model, "predict", "x",
      [](const Model&, const data::Source& source) { return NamedInputs(source); }, predict_named,
      "All outputs for a data set, by name.");
  define_with_options<DataFrame>(
      model, "predict", "x", to_plain, predict_plain,
      "A row of class probabilities, or of values, for each row of a table.");
  define_with_options<NamedArrays>(
      model, "predict", "x", to_named, predict_named,
      "All outputs for a dict of inputs, or of a table's raw columns, by name.");
  define_with_options<ArrayLike>(
      model, "predict", "x", to_plain, predict_plain,
      "A row of class probabilities, or of values, for each row of `x`.\n\n"
      "`x` is an array, a path, or a list of texts or of picture files. "
      "It is prepared as the training data was.");
  define_with_options<SourceLike>(model, "evaluate", "source", to_data,
                                  std::mem_fn(&Model::evaluate),
                                  "The loss, and the metrics that the model was trained with.");
  define(model, "forecast", forecast,
         "For a model with a window: columns with the time and the targets of each forecast, "
         "also past the last row.",
         "source"_a);
  define(
      model, "explain", explain,
      "How much worse `metric` is when each column is shuffled among the rows, largest first.\n\n"
      "By default the metric is rmse, or else the loss. At most `rows` rows are used. Give it "
      "rows\n"
      "with targets that training has not seen.",
      "source"_a);
  model
      .def_static(
          "load", load_with<Model::load>, "folder"_a, nb::kw_only(), "custom_ops"_a = nb::tuple(),
          "Reads a folder that save wrote, such as a trial's. `custom_ops` are those that it uses.")
      .def_static(
          "from_session",
          [](const Session& session, const std::variant<Value, NamedValues>& outputs,
             const std::vector<std::string>& classes,
             const std::optional<std::map<std::string, nn::Metric>>& metrics) {
            FromSessionOptions options{classes};
            if (metrics) options.metrics = *metrics;
            const auto make = [&](const auto& given) {
              return Model::from_session(session, given, options);
            };
            return without_gil([&] { return std::visit(make, outputs); });
          },
          "session"_a, "outputs"_a, nb::kw_only(), "classes"_a = nb::tuple(),
          "metrics"_a = nb::none(),
          "What computes one value, or a dict of them, with copies of the session's weights.\n\n"
          "`classes` name the columns of an output of probabilities. `metrics` are for evaluate.")
      .def_static("average", &Model::average, "models"_a,
                  "A model that predicts the mean of what these do.")
      .def_static("mix", &Model::mix, "models"_a, "shares"_a,
                  "The same, with each model counting as much as its share.")
      .def("save", &Model::save, "folder"_a, nb::call_guard<WithoutGil>(),
           "Writes model.json, weights.safetensors and any groups into a folder.")
      .def("to_bytes", to_bytes, "The same files as one string of bytes.")
      .def_static("from_bytes", from_bytes, "bytes"_a, nb::kw_only(), "custom_ops"_a = nb::tuple(),
                  "The inverse of to_bytes.")
      .def("__getstate__",
           [](const Model& self) {
             for (const Node* node : ancestors(self.state().graph().roots())) {
               if (node->custom)
                 throw nb::type_error(
                     "a model with a custom op cannot be pickled; use to_bytes, and from_bytes "
                     "with custom_ops");
             }
             return to_bytes(self);
           })
      .def("__copy__", [](const Model& self) { return self; })
      .def(
          "__deepcopy__", [](const Model& self, const nb::dict&) { return self; },
          nb::sig("def __deepcopy__(self, memo: object, /) -> covey.Model"))
      .def("__setstate__",
           [](Model& self, const nb::bytes& bytes) { new (&self) Model(from_bytes(bytes, {})); })
      .def_prop_ro("inputs", &Model::inputs, "What predict needs.")
      .def_prop_ro("outputs", &Model::outputs, "What predict gives.")
      .def_prop_ro("classes", &Model::classes,
                   "The class of each column of the output, if that holds class probabilities.")
      .def_prop_ro("quantiles", &Model::quantiles,
                   "The quantile in each column of the output, if it was trained for some.")
      .def("vocabulary", &Model::vocabulary, "That of its training text.")
      .def("tokenizer", &Model::tokenizer, nb::rv_policy::copy,
           "What it turns texts into ids with, if it has no vocabulary.")
      .def("merge_adapters", &Model::merge_adapters, nb::call_guard<WithoutGil>(),
           "A model with each adapter added into its weight, which predicts the same within "
           "rounding.")
      .def("weights", &Model::weights, "Copies of the weights and batch-norm statistics, by name.")
      .def("weights_by_position", &Model::weights_by_position,
           "The same as arr_0, arr_1 and so on, in TensorLayer's order.")
      .def("summary", &Model::summary,
           "A table of its layers, with their shapes and parameter counts.")
      .def("end_with", &Model::end_with, "path"_a,
           "A model on the same weights that predicts the output of one layer.")
      .def("__repr__", [](const Model& self) {
        return "<Model from " + data::describe_fields(self.inputs()) + " to " +
               data::describe_fields(self.outputs()) + ">";
      });
  bind_groups(model);
  module.def("load", load_with<load>, "folder"_a, nb::kw_only(), "custom_ops"_a = nb::tuple(),
             "The model in a folder that Model.save wrote, or the winner in a run folder.");
  module.def(
      "load_ensemble",
      [](const std::filesystem::path& folder, std::int64_t count, const CustomOps& custom_ops) {
        return without_gil([&] { return load_ensemble(folder, count, {custom_ops}); });
      },
      "folder"_a, "count"_a, nb::kw_only(), "custom_ops"_a = nb::tuple(),
      "The average of the `count` best trials in a run folder.");
}

}  // namespace covey::python
