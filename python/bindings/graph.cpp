#include <set>

#include "conversions.h"

namespace covey::python {
namespace {

void bind_values(nb::module_& module) {
  nb::enum_<DType>(module, "DType",
                   "Element types. Wherever one is asked for, its name or NumPy's type will do.")
      .value("f32", DType::f32)
      .value("i32", DType::i32)
      .value("u8", DType::u8)
      .value("boolean", DType::boolean)
      .value("f64", DType::f64)
      .value("i64", DType::i64);

  nb::class_<Value>(
      module, "Value",
      "One result of a node: a type and a shape now, an array once a Session runs it.")
      .def_prop_ro("dtype", &Value::dtype, "The type of its elements.")
      .def_prop_ro("shape", &Value::shape, "Its sizes, with None for those left open until a run.")
      .def_prop_ro("graph", &Value::graph, "The graph that it belongs to.")
      .def("__bool__",
           [](const Value&) -> bool {
             throw nb::type_error(
                 "a Value has no truth until it is run; use covey.select, or where");
           })
      .def("__repr__", [](const Value& value) {
        return "<Value " + to_string(value.dtype()) + " " + to_string(value.shape()) + ">";
      });

  nb::class_<Variable, Value>(module, "Variable",
                              "A value that lasts from run to run. Each Session holds its own.")
      .def_prop_ro("name", &Variable::name, "Its path, such as 'mlp/hidden/weight'.")
      .def_prop_ro("trainable", &Variable::trainable, "Whether Scope.parameters lists it.")
      .def_prop_ro("local", &Variable::local,
                   "Whether it is left out when weights are saved and restored.")
      .def("__repr__", [](const Variable& variable) {
        return "<Variable " + variable.name() + " " + to_string(variable.dtype()) + " " +
               to_string(variable.shape()) + ">";
      });

  using Pairs = std::vector<std::pair<Variable, Value>>;
  nb::class_<Update>(module, "Update",
                     "New values for variables. They take effect together, when their run ends.")
      .def(
          "__init__",
          [](Update* self, const Pairs& assignments) {
            auto* update = new (self) Update();
            for (const auto& [variable, value] : assignments)
              update->assignments.push_back({variable, value});
          },
          "assignments"_a)
      .def_prop_ro(
          "assignments",
          [](const Update& update) {
            Pairs pairs;
            for (const auto& [variable, value] : update.assignments)
              pairs.emplace_back(variable, value);
            return pairs;
          },
          "Each variable with its new value.")
      .def("__repr__", [](const Update& update) {
        return "<Update of " + std::to_string(update.assignments.size()) + " variables>";
      });
}

using Variables = std::vector<Variable>;

auto finding(Variables (Scope::*all)() const,
             Variables (Scope::*by_pattern)(std::string_view) const) {
  return [=](const Scope& scope, const std::optional<Patterns>& patterns) {
    Variables found = (scope.*all)();
    if (!patterns) return found;
    std::set<std::string> picked;
    for (const std::string& pattern : to_patterns(*patterns)) {
      for (const Variable& variable : (scope.*by_pattern)(pattern)) picked.insert(variable.name());
    }
    std::erase_if(found,
                  [&](const Variable& variable) { return !picked.contains(variable.name()); });
    return found;
  };
}

void bind_scope(nb::module_& module) {
  nb::class_<Scope>(
      module, "Scope",
      "A place in a graph's tree of names, and how to build there. scope / 'name' goes deeper.\n\n"
      "A pattern is a path within the scope, and picks all under it; or a glob such as '*/bias'.")
      .def("__truediv__", &Scope::operator/, nb::is_operator())
      .def("unique", &Scope::unique, "type"_a,
           "A scope for a layer without a name: 'type_0', then 'type_1', and so on.")
      .def("reusing", &Scope::reusing, "reuse"_a = true,
           "This scope, where declaring a variable gives the existing one.")
      .def("training", nb::overload_cast<bool>(&Scope::training, nb::const_), "training"_a = true,
           "This scope, with dropout, noise and the batch's statistics on.")
      .def("training", nb::overload_cast<const Value&>(&Scope::training, nb::const_), "training"_a,
           "This scope, where those follow a boolean scalar, such as an input.")
      .def(
          "frozen",
          [](const Scope& scope, const std::optional<Patterns>& patterns) {
            return patterns ? scope.frozen(to_patterns(*patterns)) : scope.frozen();
          },
          "patterns"_a = nb::none(),
          "This scope, where new variables are not trainable and batch norm keeps to its stored\n"
          "statistics: all of them, or those that `patterns` pick.")
      .def("if_training", &Scope::if_training, "then"_a, "otherwise"_a,
           "One of two values, by this scope's mode or flag.")
      .def("field", &Scope::field, "name"_a,
           "In a trial's model: the batch of a field other than 'x' and 'y', such as the "
           "'features' beside a text.")
      .def_prop_ro("is_frozen", &Scope::is_frozen,
                   "Whether variables that are declared here are frozen.")
      .def_prop_ro("is_reusing", &Scope::is_reusing,
                   "Whether declaring a variable gives the existing one.")
      .def_prop_ro("is_training", &Scope::is_training, "Whether layers are built for training.")
      .def_prop_ro("path", &Scope::path, "The names from the root to here, with '/' between them.")
      .def_prop_ro("graph", &Scope::graph, "The graph that it belongs to.")
      .def(
          "variable",
          [](const Scope& scope, std::string_view name, const Shape& shape,
             const Initializer& initializer, bool trainable,
             bool local) { return scope.variable(name, shape, initializer, {trainable, local}); },
          "name"_a, "shape"_a, "initializer"_a, nb::kw_only(),
          "trainable"_a = VariableOptions().trainable, "local"_a = false,
          "Declares a variable. Its name must be new, or under reusing(), must exist with this "
          "shape.\nA `local` one is never trained, saved or restored.")
      .def("variables", finding(&Scope::variables, &Scope::variables), "patterns"_a = nb::none(),
           "The variables in and under this scope, or those that one pattern or several pick.")
      .def("parameters", finding(&Scope::parameters, &Scope::parameters), "patterns"_a = nb::none(),
           "The trainable ones among variables().")
      .def("outputs", &Scope::outputs, "pattern"_a,
           "The outputs of the layers that `pattern` picks, as built in this scope's mode.")
      .def("output", &Scope::output, "path"_a,
           "The output of the one layer at `path`, as built in this scope's mode.")
      .def("summary", &Scope::summary,
           "A table of the layers, with their shapes and parameter counts.")
      .def("__repr__",
           [](nb::handle self) { return represent(self, {"path", "is_training", "is_reusing"}); });
}

}  // namespace

void bind_graph(nb::module_& module) {
  bind_values(module);
  bind_scope(module);
  nb::class_<Graph>(module, "Graph",
                    "A description of computations, which holds no weights and only ever grows.")
      .def(nb::init<>())
      .def(
          "input",
          [](const Graph& graph, std::string_view name, const DTypeLike& dtype,
             const Shape& shape) { return graph.input(name, to_dtype(dtype), shape); },
          "name"_a, "dtype"_a, "shape"_a,
          "Declares a value that each run is given. None leaves a size open.")
      .def(
          "constant",
          [](const Graph& graph, const ArrayLike& value, const std::optional<DTypeLike>& dtype) {
            const Tensor tensor = to_tensor(value);
            return graph.constant(dtype ? tensor.to(to_dtype(*dtype)) : tensor);
          },
          "value"_a, "dtype"_a = nb::none(),
          "A copy of an array or a number as a value: f32 for floats, i32 for integers.")
      .def(
          "scope",
          [](const Graph& graph, std::optional<std::string_view> name) {
            return name ? graph.scope(*name) : graph.scope();
          },
          "name"_a = nb::none(), "The root scope, or the scope `name` within it.")
      .def(
          "__eq__", [](const Graph& a, const Graph& b) { return a == b; }, nb::is_operator(),
          nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def("__hash__", [](const Graph& graph) { return std::hash<const void*>()(&graph.state()); })
      .def("__repr__", [](const Graph& graph) {
        return "<Graph with " + std::to_string(graph.scope().variables().size()) + " variables>";
      });

  module.def("gradients", nb::overload_cast<const Value&, const std::vector<Value>&>(gradients),
             "loss"_a, "values"_a,
             "The gradient of a scalar with respect to each of `values`; zero for those that it "
             "does not depend on.");
}

}  // namespace covey::python
