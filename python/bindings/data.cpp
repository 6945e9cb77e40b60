#include "conversions.h"
#include "data/sample_reader.h"

namespace covey::python {

data::Source to_source(const SourceLike& given) {
  if (nb::isinstance<data::Source>(given)) return nb::cast<data::Source>(given);
  if (NamedArrays arrays; nb::try_cast(given, arrays)) return data::from_arrays(to_tensors(arrays));
  if (std::filesystem::path path; nb::try_cast(given, path))
    return without_gil([&] { return data::open(path); });
  if ((nb::isinstance<nb::tuple>(given) || nb::isinstance<nb::list>(given)) &&
      nb::len(given) == 2) {
    return data::from_arrays(to_tensor(nb::borrow<ArrayLike>(given[0])),
                             to_tensor(nb::borrow<ArrayLike>(given[1])));
  }
  throw nb::type_error(("data is a pair (x, y), a dict of arrays, a path or a data.Source, not " +
                        std::string(nb::inst_name(given).c_str()))
                           .c_str());
}

decltype(FitOptions::validation) to_validation(const ValidationLike& validation) {
  if (!validation) return {};
  if (const auto* share = std::get_if<double>(&*validation)) return *share;
  return to_source(std::get<SourceLike>(*validation));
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

  nb::class_<data::Source>(data, "Source", "A numbered set of samples, which never changes.")
      .def("__len__", &data::Source::size)
      .def_prop_ro("size", &data::Source::size, "How many samples it has.")
      .def_prop_ro("fields", &data::Source::fields, nb::rv_policy::copy, "What a sample holds.")
      .def_prop_ro("format", &data::Source::format, "'idx', 'npz', 'npy' or 'arrays'.")
      .def("read", &data::Source::read, "first"_a, "count"_a, nb::call_guard<WithoutGil>(),
           "`count` samples from `first` on, as a dict of arrays.")
      .def("__repr__", [](const data::Source& source) {
        return "<Source of " + std::to_string(source.size()) +
               " samples: " + data::describe_fields(source.fields()) + ">";
      });

  data.def(
      "open", [](const std::filesystem::path& path) { return data::open(path); }, "path"_a,
      nb::call_guard<WithoutGil>(),
      "Reads an IDX, npz or npy file. Inputs become the field 'x' and targets 'y'.");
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

  nb::enum_<data::SplitMethod>(data, "SplitMethod",
                               "How split chooses. Automatic is stratified for class labels.")
      .value("automatic", data::SplitMethod::automatic)
      .value("stratified", data::SplitMethod::stratified)
      .value("random", data::SplitMethod::random);
  data.def(
      "split",
      [](const SourceLike& source, double share, const Named<data::SplitMethod>& method,
         std::int64_t seed) {
        const data::Split parts = data::split(to_source(source), share, {to_enum(method), seed});
        return std::pair(parts.train, parts.validation);
      },
      "source"_a, "share"_a, nb::kw_only(), "method"_a = "automatic", "seed"_a = 0,
      "Sets `share` of the samples aside, and returns (train, validation).");
  data.def(
      "balanced_class_weights",
      [](const SourceLike& source) { return data::balanced_class_weights(to_source(source)); },
      "source"_a, "Weights under which all classes of 'y' count equally.");
}

}  // namespace covey::python
