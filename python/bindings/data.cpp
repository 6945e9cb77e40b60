#include "data/sample_reader.h"
#include "keywords.h"
#include "table.h"

namespace covey::python {

namespace {

void bind_source(nb::module_& data) {
  using data::Source;
  const nb::call_guard<WithoutGil> released;
  nb::class_<Source>(
      data, "Source",
      "A numbered set of samples, which are read when they are needed. It never changes.")
      .def("__len__", &Source::size)
      .def_prop_ro("size", &Source::size, "How many samples it has.")
      .def_prop_ro("fields", &Source::fields, nb::rv_policy::copy, "What a sample holds.")
      .def_prop_ro("format", &Source::format, "Such as 'idx', 'lmdb', 'csv', 'images' or 'arrays'.")
      .def_prop_ro("classes", &Source::classes,
                   "What each label in 'y' stands for, if classes have names.")
      .def_prop_ro("notes", &Source::notes, "How each column is treated, and what was skipped.")
      .def_prop_ro("warnings", &Source::warnings,
                   "Those of the notes that may make a result other than expected.")
      .def_prop_ro("category_count", &Source::category_count,
                   "How many ids the field 'categories' of a table has, or 0.")
      .def("vocabulary", &Source::vocabulary, released, "What the ids of its text stand for.")
      .def("read", &Source::read, "first"_a, "count"_a, released,
           "`count` samples from `first` on, as a dict of arrays, without random transforms.")
      .def(
          "map",
          [](const Source& self, const Function& function) {
            return self.map(to_map_function(function));
          },
          "function"_a,
          "Each sample, a dict of arrays, passed through `function` when it is read, on several "
          "threads at once.")
      .def(
          "filter",
          [](const Source& self, const Function& keeps, int threads,
             const std::optional<Pool>& pool) {
            const auto accepts = [function = share(keeps)](const NamedTensors& sample) {
              const WithGil gil;
              const int truth = PyObject_IsTrue(call(function.get(), nb::make_tuple(sample)).ptr());
              if (truth < 0) throw_pending();
              return truth != 0;
            };
            return without_gil([&] { return self.filter(accepts, {threads, pool}); });
          },
          "keeps"_a, nb::kw_only(), "threads"_a = 0, "pool"_a = nb::none(),
          "The samples that `keeps` accepts, all of which it is asked about now.")
      .def("shuffle", &Source::shuffle, "seed"_a = 0, released,
           "The samples in an order that depends only on `seed`.")
      .def("repeat", &Source::repeat, "count"_a, released,
           "All samples `count` times over: with other draws, and after shuffle in another order.")
      .def("take", &Source::take, "count"_a, released, "The first `count` samples.")
      .def("shard", &Source::shard, "count"_a, "index"_a, released,
           "Every `count`th sample, from number `index` on.")
      .def("cache", &Source::cache, released,
           "The same samples, each kept in memory once it has been read.")
      .def("__repr__", [](const Source& source) {
        return "<Source of " + std::to_string(source.size()) +
               " samples: " + data::describe_fields(source.fields()) + ">";
      });
  data.def(
      "from_function",
      [](std::int64_t size, const Function& get, const std::vector<data::Field>& fields) {
        return data::from_function(
            size,
            [function = share(get)](std::int64_t index) {
              const WithGil gil;
              return returned_tensors(call(function.get(), nb::make_tuple(index)));
            },
            fields);
      },
      "size"_a, "get"_a, "fields"_a = nb::tuple(),
      "A source of your own. `get(index)` gives a dict of arrays or a pair (x, y), the same each "
      "time, and\n"
      "is called on several threads. Unless `fields` are given, all samples must have those of the "
      "first.");
}

void bind_open(nb::module_& data) {
  define(
      data, "open",
      [](const std::filesystem::path& path, data::OpenOptions options) {
        options.read_columns = read_columns;
        return without_gil([&] { return data::open(path, options); });
      },
      "Opens a table (CSV, Parquet or Excel), pictures, texts, LMDB, TFRecord, IDX, npz or npy,\n"
      "told apart by their contents.\n\n"
      "Inputs become the field 'x' and targets 'y'. The keywords are the keys of a config's\n"
      "[data]. Data for a trained model needs none of them.",
      "path"_a);
}

}  // namespace

data::Source to_source(const SourceLike& given, const data::Preprocessing* training) {
  if (nb::isinstance<data::Source>(given)) return nb::cast<data::Source>(given);
  if (NamedArrays arrays; nb::try_cast(given, arrays)) return data::from_arrays(to_tensors(arrays));
  if (std::filesystem::path path; nb::try_cast(given, path))
    return without_gil([&] { return data::open(path, {.read_columns = read_columns}); });
  if ((nb::isinstance<nb::tuple>(given) || nb::isinstance<nb::list>(given)) &&
      nb::len(given) == 2) {
    if (is_data_frame(given[0].ptr())) return from_frame_and_targets(given[0], given[1], training);
    return data::from_arrays(to_tensor(nb::borrow<ArrayLike>(given[0])),
                             to_tensor(nb::borrow<ArrayLike>(given[1])));
  }
  throw nb::type_error(("data is a pair (x, y), a dict of arrays, a path or a data.Source, not " +
                        std::string(nb::inst_name(given).c_str()))
                           .c_str());
}

decltype(FitOptions::validation) to_validation(const ValidationLike& validation,
                                               const data::Source& train) {
  if (!validation) return {};
  if (const auto* share = std::get_if<double>(&*validation)) return *share;
  return to_source(std::get<SourceLike>(*validation), &data::preprocessing_of(train));
}

void bind_data(nb::module_& data) {
  nb::class_<data::Field>(data, "Field",
                          "One of the named arrays that make up a sample. u8 fields are pixels.")
      .def(
          "__init__",
          [](data::Field* self, const std::string& name, const DTypeLike& dtype,
             const Shape& shape) { new (self) data::Field{name, to_dtype(dtype), shape}; },
          "name"_a, "dtype"_a, "shape"_a = nb::tuple())
      .def_ro("name", &data::Field::name, "Its name, such as 'x'.")
      .def_ro("dtype", &data::Field::dtype, "The type of its elements.")
      .def_ro("shape", &data::Field::shape, "The shape of one sample.")
      .def("__repr__", [](const data::Field& field) {
        return "<Field " + data::describe_fields({field}) + ">";
      });

  bind_source(data);
  bind_record<data::Window>(
      data, "Window", "How a series is cut: `length` steps to see, and `horizon` to predict.");
  data.def(
      "sliding_windows",
      [](const ArrayLike& series, const data::Window& window) {
        return data::sliding_windows(to_tensor(series), window);
      },
      "series"_a, "window"_a,
      "Windows over [time, ...], with 'x' [length, ...] and 'y' [horizon, ...].");
  bind_open(data);
  data.def(
      "from_arrays",
      [](const NamedArrays& arrays) { return data::from_arrays(to_tensors(arrays)); }, "arrays"_a,
      "A sample for each row. Arrays that need no conversion are shared, and must not change "
      "meanwhile.");
  data.def(
      "from_arrays",
      [](const ArrayLike& x, const ArrayLike& y) {
        return data::from_arrays(to_tensor(x), to_tensor(y));
      },
      "x"_a, "y"_a, "The same for inputs and targets.");

  bind_enum<data::SplitMethod>(
      data, "SplitMethod",
      "How split chooses. Automatic goes by a time or group column, or is stratified for classes.");
  define(
      data, "split",
      [](const SourceLike& source, double share, const data::SplitOptions& options) {
        const data::Source whole = to_source(source);
        const data::Split parts = without_gil([&] { return data::split(whole, share, options); });
        return std::pair(parts.train, parts.validation);
      },
      "Sets `share` of the samples aside, and returns (train, validation).", "source"_a, "share"_a);
  define(
      data, "fold",
      [](const SourceLike& source, std::int64_t index, std::int64_t count,
         const data::SplitOptions& options) {
        const data::Source whole = to_source(source);
        const data::Split parts =
            without_gil([&] { return data::fold(whole, index, count, options); });
        return std::pair(parts.train, parts.validation);
      },
      "Number `index`, from 0, of `count` splits for cross-validation, as (train, validation).",
      "source"_a, "index"_a, "count"_a);
  data.def(
      "balanced_class_weights",
      [](const SourceLike& source) { return data::balanced_class_weights(to_source(source)); },
      "source"_a, "Weights under which all classes of 'y' count equally.");
}

}  // namespace covey::python
