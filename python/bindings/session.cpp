#include "conversions.h"

namespace covey::python {
namespace {

using Inputs = std::optional<nb::typed<nb::mapping, Value, ArrayLike>>;
using Updates = std::variant<Update, std::vector<Update>>;

std::vector<Tensor> run(Session& session, const std::vector<Value>& outputs, const Inputs& inputs,
                        const Updates& updates) {
  const auto* one = std::get_if<Update>(&updates);
  const RunRequest request{
      outputs, one != nullptr ? std::vector{*one} : std::get<std::vector<Update>>(updates)};
  std::vector<FedInput> fed;
  for (const nb::handle item : inputs ? inputs->items() : nb::list()) {
    if (!nb::isinstance<Value>(item[0]))
      throw nb::type_error("the keys of `inputs` are the Values that Graph.input gave");
    fed.push_back({nb::cast<Value>(item[0]), to_tensor(nb::borrow<ArrayLike>(item[1]))});
  }
  return without_gil([&] { return session.run(request, fed); });
}

}  // namespace

void bind_session(nb::module_& module) {
  nb::class_<Pool>(module, "Pool",
                   "A budget of cores, shared by whatever is given it. 0 workers means all that "
                   "the process may use.")
      .def(
          "__init__", [](Pool* self, int workers) { new (self) Pool({workers}); }, "workers"_a = 0)
      .def_prop_ro("workers", &Pool::workers, "How many cores it uses.")
      .def("__repr__", [](nb::handle self) { return represent(self, {"workers"}); });

  nb::class_<Session>(
      module, "Session",
      "Runs a graph, and owns all that changes as it does. Calls from several threads take turns.")
      .def(
          "__init__",
          [](Session* self, const Graph& graph, std::int64_t seed, int threads,
             const std::optional<Pool>& pool, std::int64_t memory_limit) {
            new (self) Session(graph, {seed, threads, pool, memory_limit});
          },
          "graph"_a, nb::kw_only(), "seed"_a = 0, "threads"_a = 0, "pool"_a = nb::none(),
          "memory_limit"_a = 0, nb::call_guard<WithoutGil>(),
          "`seed` decides initial weights and every draw. `memory_limit` is in bytes; 0 means the "
          "machine's.")
      .def(
          "run",
          [](Session& session, const Value& output, const Inputs& inputs, const Updates& updates) {
            return run(session, {output}, inputs, updates).front();
          },
          "outputs"_a, "inputs"_a = nb::none(), nb::kw_only(), "updates"_a = nb::tuple(),
          "Computes a value from `inputs`, a dict of input values and arrays, and then applies "
          "`updates`.")
      .def("run", run, "outputs"_a = nb::tuple(), "inputs"_a = nb::none(), nb::kw_only(),
           "updates"_a = nb::tuple(),
           "The same for a list of values, which gives a list of arrays.")
      .def("get", &Session::get, "variable"_a, nb::call_guard<WithoutGil>(),
           "A copy of a variable's current value.")
      .def(
          "set",
          [](Session& session, const Variable& variable, const ArrayLike& value) {
            const Tensor tensor = to_tensor(value);
            without_gil([&] { session.set(variable, tensor); });
          },
          "variable"_a, "value"_a, "Copies an array into a variable.")
      .def_prop_ro("graph", &Session::graph, "The graph that it runs.")
      .def("__repr__", [](nb::handle self) { return represent(self, {"graph"}); });
}

}  // namespace covey::python
