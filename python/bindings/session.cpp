#include "session_options.h"

namespace covey::python {
namespace {

using Inputs = std::optional<nb::typed<nb::mapping, Value, ArrayLike>>;
using Updates = std::variant<Update, std::vector<Update>>;
using Pushes = std::vector<std::pair<data::Queue, NamedValues>>;

std::vector<FedInput> to_fed(const Inputs& inputs) {
  std::vector<FedInput> fed;
  for (const nb::handle item : inputs ? inputs->items() : nb::list()) {
    if (!nb::isinstance<Value>(item[0]))
      throw nb::type_error("the keys of `inputs` are the Values that Graph.input gave");
    fed.push_back({nb::cast<Value>(item[0]), to_tensor_anywhere(nb::borrow<ArrayLike>(item[1]))});
  }
  return fed;
}

std::vector<Tensor> run(const Session& session, const std::vector<Value>& outputs,
                        const Inputs& inputs, const Updates& updates, const Pushes& pushes,
                        const Timeout& timeout, const Stop& stop) {
  const auto* one = std::get_if<Update>(&updates);
  RunRequest request{outputs,
                     one != nullptr ? std::vector{*one} : std::get<std::vector<Update>>(updates)};
  for (const auto& [queue, values] : pushes) request.pushes.push_back({queue, values});
  const std::vector<FedInput> fed = to_fed(inputs);
  return without_gil([&] { return session.run(request, fed, to_wait(timeout, stop)); });
}

void bind_runs(nb::class_<Session>& type) {
  type.def(
          "run",
          [](const Session& session, const Value& output, const Inputs& inputs,
             const Updates& updates, const Pushes& pushes, const Timeout& timeout,
             const Stop& stop) {
            return run(session, {output}, inputs, updates, pushes, timeout, stop).front();
          },
          "outputs"_a, "inputs"_a = nb::none(), nb::kw_only(), "updates"_a = nb::tuple(),
          "pushes"_a = nb::tuple(), "timeout"_a = nb::none(), "stop"_a = nb::none(),
          "Computes a value from `inputs`, a dict of input values and arrays, and then applies "
          "`updates`.\n\n"
          "Each of `pushes` is a queue and a dict of values to add to it as a batch. Waiting for a "
          "batch\n"
          "or for room obeys `timeout`, in seconds, and `stop`.")
      .def("run", run, "outputs"_a = nb::tuple(), "inputs"_a = nb::none(), nb::kw_only(),
           "updates"_a = nb::tuple(), "pushes"_a = nb::tuple(), "timeout"_a = nb::none(),
           "stop"_a = nb::none(), "The same for a list of values, which gives a list of arrays.")
      .def("connect", &Session::connect, "inputs"_a, "iterator"_a, nb::call_guard<WithoutGil>(),
           "Has runs fill `inputs`, a dict of field names and input values, from `iterator` unless "
           "they are fed.")
      .def(
          "initialize",
          [](const Session& session, const Inputs& inputs, const Timeout& timeout,
             const Stop& stop) {
            const std::vector<FedInput> fed = to_fed(inputs);
            without_gil([&] { session.initialize(fed, to_wait(timeout, stop)); });
          },
          "inputs"_a = nb::none(), nb::kw_only(), "timeout"_a = nb::none(), "stop"_a = nb::none(),
          "Initialises the variables that have no value yet, from `inputs` where they need any.")
      .def(
          "reset",
          [](const Session& session, const std::vector<Variable>& variables, const Inputs& inputs,
             const Timeout& timeout, const Stop& stop) {
            const std::vector<FedInput> fed = to_fed(inputs);
            without_gil([&] { session.reset(variables, fed, to_wait(timeout, stop)); });
          },
          "variables"_a, "inputs"_a = nb::none(), nb::kw_only(), "timeout"_a = nb::none(),
          "stop"_a = nb::none(), "Gives variables their initial values again.");
}

void bind_variables(nb::class_<Session>& type) {
  type.def("get", &Session::get, "variable"_a, nb::call_guard<WithoutGil>(),
           "A copy of a variable's current value.")
      .def(
          "set",
          [](const Session& session, const Variable& variable, const ArrayLike& value) {
            const Tensor tensor = to_tensor(value);
            without_gil([&] { session.set(variable, tensor); });
          },
          "variable"_a, "value"_a, "Copies an array into a variable.")
      .def("weights", &Session::weights, nb::call_guard<WithoutGil>(),
           "Copies of all variables that are not local, by name.")
      .def("save", &Session::save, "path"_a, nb::call_guard<WithoutGil>(),
           "Writes weights() as a safetensors file, with the count of random draws.")
      .def(
          "restore",
          [](const Session& session, const WeightsLike& weights, bool partial) {
            const Weights given = to_weights(weights);
            return without_gil([&] { return session.restore(given, {partial}); });
          },
          "weights"_a, nb::kw_only(), "partial"_a = false,
          "Sets variables, or else changes nothing and raises a DataError that lists every "
          "missing,\n"
          "unused and mis-shaped name. `partial` allows the first two.");
}

}  // namespace

SessionOptions SessionKeywords::options() const {
  SessionOptions own = static_cast<const SessionOptions&>(*this);
  own.wait = to_wait(timeout, stop);
  for (const auto& [inputs, iterator] : given_connections)
    own.connections.push_back({inputs, iterator});
  return own;
}

SessionOptions warning_in_python(SessionOptions options) {
  if (options.on_warning) return options;
  options.on_warning = [](const std::string& message) {
    const WithGil gil;
    call_helper("warnings", "warn", nb::make_tuple(message, nb::handle(PyExc_RuntimeWarning)));
  };
  return options;
}

void bind_session(nb::module_& module) {
  nb::class_<Session> type(
      module, "Session",
      "Runs a graph, and owns all that changes as it does. Calls from several threads take turns.");
  define(
      type, "__init__",
      [](Session* self, const Graph& graph, const SessionKeywords& keywords) {
        const SessionOptions options = warning_in_python(keywords.options());
        without_gil([&] { new (self) Session(graph, options); });
      },
      "`seed`, by default 0, decides initial weights and every draw. `memory_limit` is in bytes;\n"
      "0 means the machine's. `start_from` is restored in place of initialising. Each of\n"
      "`connections` is the arguments of a connect. `timeout` and `stop` apply now, and to calls\n"
      "that give none.",
      "graph"_a);
  bind_runs(type);
  bind_variables(type);
  type.def_prop_ro("graph", &Session::graph, "The graph that it runs.")
      .def_prop_ro("seed", &Session::seed, "What decides its initial weights and draws.")
      .def_prop_ro("pool", &Session::pool, "The cores that it uses.")
      .def_prop_ro("target", &Session::target, "The processes that it has joined, or None.")
      .def_prop_ro("device", &Session::device, "Where it computes.")
      .def_prop_ro("precision", &Session::precision, "What it multiplies in.")
      .def_prop_ro("memory_limit", &Session::memory_limit, "In bytes.")
      .def(
          "__eq__", [](const Session& a, const Session& b) { return a == b; }, nb::is_operator(),
          nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__",
           [](const Session& session) { return std::hash<const void*>()(session.core().get()); })
      .def("__repr__", [](nb::handle self) { return represent(self, {"graph", "seed"}); });
}

}  // namespace covey::python
