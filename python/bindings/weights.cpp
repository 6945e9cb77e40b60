#include "conversions.h"

namespace covey::python {
namespace {

Weights make_weights(const WeightsLike& given, const WeightsOptions& options) {
  if (nb::isinstance<Model>(given)) return {nb::cast<Model>(given), options};
  if (NamedArrays arrays; nb::try_cast(given, arrays)) return {to_tensors(arrays), options};
  if (std::filesystem::path path; nb::try_cast(given, path))
    return without_gil([&] { return Weights(path, options); });
  throw nb::type_error(("weights come from a Model, a dict of arrays or a path, not " +
                        std::string(nb::inst_name(given).c_str()))
                           .c_str());
}

}  // namespace

Weights to_weights(const std::optional<WeightsLike>& given) {
  if (!given) return {};
  return nb::isinstance<Weights>(*given) ? nb::cast<Weights>(*given) : make_weights(*given, {});
}

void bind_weights(nb::module_& module) {
  nb::class_<Weights>(
      module, "Weights",
      "Arrays to restore variables from, and how their names map. It never changes.")
      .def(
          "__init__",
          [](Weights* self, const WeightsLike& source, const std::string& prefix,
             const Patterns& ignore, const std::string& strip) {
            new (self) Weights(make_weights(source, {prefix, to_patterns(ignore), strip}));
          },
          "source"_a, nb::kw_only(), "prefix"_a = "", "ignore"_a = nb::tuple(), "strip"_a = "",
          "`source` is a Model, a dict of arrays, or a path as for read_weights. Its names lose "
          "the\n"
          "scope `strip` and go into the scope `prefix`, where alone variables are expected. "
          "Those\n"
          "that the patterns in `ignore` pick are left out. arr_0, arr_1 and so on go by position.")
      .def(
          "then",
          [](const Weights& self, const WeightsLike& later) {
            return self.then(to_weights(later));
          },
          "later"_a, "A chain of these and `later`, which wins where both have a variable.")
      .def("__repr__", [](const Weights& self) {
        return "<Weights in " + std::to_string(self.parts().size()) + " parts>";
      });

  module.def(
      "read_weights",
      [](const std::filesystem::path& path) {
        return without_gil([&] { return read_weights(path); });
      },
      "path"_a,
      "The arrays in a safetensors or npz file, a TensorFlow checkpoint or a model's folder.\n\n"
      "16-bit floats become float32. The list in a file of TensorLayer's save_npz becomes arr_0,\n"
      "arr_1 and so on, and its pickle is never run.");
  module.def(
      "write_weights",
      [](const std::filesystem::path& path, const NamedArrays& arrays) {
        const NamedTensors tensors = to_tensors(arrays);
        without_gil([&] { write_weights(path, tensors); });
      },
      "path"_a, "tensors"_a,
      "To a .safetensors or an .npz file, or with .ckpt to a TensorFlow checkpoint.");

  nb::class_<RestoreReport>(module, "RestoreReport", "What Session.restore did.")
      .def_ro("restored", &RestoreReport::restored, "The variables that it set.")
      .def_ro("missing", &RestoreReport::missing, "Those that were expected and not given.")
      .def_ro("unused", &RestoreReport::unused, "The arrays that no variable takes.")
      .def("__repr__",
           [](nb::handle self) { return represent(self, {"restored", "missing", "unused"}); });
}

}  // namespace covey::python
