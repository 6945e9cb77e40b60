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
          "`source` is a Model, a dict of arrays, a safetensors or npz file, or a model's folder. "
          "Its names\n"
          "lose the scope `strip` and go into the scope `prefix`, where alone variables are "
          "expected.\n"
          "Those that the patterns in `ignore` pick are left out.")
      .def(
          "then",
          [](const Weights& self, const WeightsLike& later) {
            return self.then(to_weights(later));
          },
          "later"_a, "A chain of these and `later`, which wins where both have a variable.")
      .def("__repr__", [](const Weights& self) {
        return "<Weights in " + std::to_string(self.parts().size()) + " parts>";
      });

  nb::class_<RestoreReport>(module, "RestoreReport", "What Session.restore did.")
      .def_ro("restored", &RestoreReport::restored, "The variables that it set.")
      .def_ro("missing", &RestoreReport::missing, "Those that were expected and not given.")
      .def_ro("unused", &RestoreReport::unused, "The arrays that no variable takes.")
      .def("__repr__",
           [](nb::handle self) { return represent(self, {"restored", "missing", "unused"}); });
}

}  // namespace covey::python
