#include "records.h"

namespace covey::python {
namespace {

template <class Range>
void bind_range(nb::module_& module, const char* name, const char* doc) {
  bind_record(module, name, doc, Member{"low", &Range::low}, Member{"high", &Range::high});
}

}  // namespace

void bind_search(nb::module_& module) {
  bind_record(module, "Halving",
              "Successive halving. After `min_epochs`, and after each `factor` times as many\n"
              "epochs, only the best one in `factor` of the settings goes on.",
              Member{"factor", &Halving::factor}, Member{"min_epochs", &Halving::min_epochs});

  nb::module_ own = module.def_submodule("search", "The settings of a sweep's trials.");
  bind_range<search::Uniform>(own, "Uniform", "A number from low to high, rounded to six digits.");
  bind_range<search::LogUniform>(
      own, "LogUniform", "A number from low to high; each factor of ten is equally likely.");
  bind_range<search::Integer>(own, "Integer", "A whole number from low to high, both included.");
  own.def("grid", search::grid, "space"_a,
          "A dict for every combination of a dict of lists. The key that sorts last changes "
          "fastest.");
  own.def("random", search::random, "space"_a, "trials"_a, nb::kw_only(), "seed"_a = 0,
          "`trials` different draws, or all that there are, from a dict of lists and\n"
          "distributions. A longer search starts with a shorter one.");
}

}  // namespace covey::python
