#include "base/wording.h"
#include "keywords.h"

namespace covey::python {

void bind_search(nb::module_& module) {
  bind_record<Halving>(
      module, "Halving",
      "Successive halving. After `min_epochs`, and after each `factor` times as many\n"
      "epochs, only the best one in `factor` of the settings goes on.");

  bind_enum<Sampler>(module, "Sampler", "How a Search chooses its settings.");
  nb::module_ own = module.def_submodule("search", "The settings of a sweep's trials.");
  bind_record<search::Uniform>(own, "Uniform", "A number from low to high, rounded to six digits.");
  bind_record<search::LogUniform>(
      own, "LogUniform", "A number from low to high; each factor of ten is equally likely.");
  bind_record<search::Integer>(own, "Integer", "A whole number from low to high, both included.");
  own.def("grid", search::grid, "space"_a,
          "A dict for every combination of a dict of lists. The key that sorts last changes "
          "fastest.");
  own.def("random", search::random, "space"_a, "trials"_a, nb::kw_only(), "seed"_a = 0,
          "`trials` different draws, or all that there are, from a dict of lists and\n"
          "distributions. A longer search starts with a shorter one.");

  nb::class_<Search> type(
      module, "Search",
      "Settings for fit to choose: `trials` different ones from `space`, as in search.random.\n\n"
      "`trial_of(settings)` makes the Trial of each. With `sampler='tpe'`, they are proposed\n"
      "`round_size` at a time, near those that have scored well in the rounds before.");
  const auto construct = [](Search* self, const Search::Space& space,
                            const Search::TrialOf& trial_of, std::int64_t trials,
                            const SearchOptions& options) {
    new (self) Search(space, trial_of, trials, options);
  };
  define(type, "__init__", construct, "", "space"_a, "trial_of"_a, "trials"_a);
  type.def("__repr__", [](const Search& self) {
    return fmt::format("<Search of {} settings of {}, by {}>", self.trials,
                       join(keys_of(self.space)), name_of_choice(self.options.sampler));
  });
}

}  // namespace covey::python
