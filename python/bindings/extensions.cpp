// Custom ops and lookup tables.

#include "conversions.h"

namespace covey::python {
namespace {

template <class Item>
nb::object call_with_each(const Shared& function, const std::vector<Item>& items) {
  return call(function.get(), nb::tuple(nb::cast(items)));
}

/// One array, or a tuple or list with an array or None for each input.
std::vector<Tensor> to_gradients(const nb::object& returned, const std::vector<Tensor>& inputs) {
  const bool is_several = nb::isinstance<nb::tuple>(returned) || nb::isinstance<nb::list>(returned);
  std::vector<Tensor> gradients;
  for (const nb::handle each : is_several ? nb::tuple(returned) : nb::make_tuple(returned)) {
    const bool is_zero = each.is_none() && gradients.size() < inputs.size();
    gradients.push_back(is_zero ? Tensor(DType::f32, inputs[gradients.size()].shape())
                                : to_tensor(nb::borrow<ArrayLike>(each)));
  }
  return gradients;
}

CustomOpOptions to_options(const std::string& name, const Function& forward,
                           const std::optional<Function>& backward,
                           const std::optional<Function>& shape, const DTypeLike& dtype) {
  CustomOpOptions options{.name = name, .dtype = to_dtype(dtype)};
  options.forward = [function = share(forward)](const std::vector<Tensor>& inputs) {
    const WithGil gil;
    return to_tensor(nb::borrow<ArrayLike>(call_with_each(function, inputs)));
  };
  if (backward) {
    options.backward = [function = share(*backward)](const std::vector<Tensor>& inputs,
                                                     const Tensor& output, const Tensor& gradient) {
      std::vector<Tensor> arguments = inputs;
      arguments.insert(arguments.end(), {output, gradient});
      const WithGil gil;
      return to_gradients(call_with_each(function, arguments), inputs);
    };
  }
  if (shape) {
    options.shape = [function = share(*shape)](const std::vector<Shape>& inputs) {
      const WithGil gil;
      const nb::object returned = call_with_each(function, inputs);
      if (Shape result; nb::try_cast(returned, result)) return result;
      PyErr_Format(PyExc_TypeError, "%R must return a tuple of sizes, not %R", function.get(),
                   returned.ptr());
      throw_pending();
    };
  }
  return options;
}

}  // namespace

void bind_extensions(nb::module_& module) {
  nb::class_<CustomOp>(module, "CustomOp",
                       "An op that calls NumPy functions of yours. It is registered nowhere, and "
                       "any graph may use it.")
      .def(
          "__init__",
          [](CustomOp* self, const std::string& name, const Function& forward,
             const std::optional<Function>& backward, const std::optional<Function>& shape,
             const DTypeLike& dtype) {
            new (self) CustomOp(to_options(name, forward, backward, shape, dtype));
          },
          "name"_a, "forward"_a, "backward"_a = nb::none(), nb::kw_only(), "shape"_a = nb::none(),
          "dtype"_a = "f32",
          "`forward(*inputs)` returns an array. `backward(*inputs, output, gradient)` returns the "
          "input's\n"
          "gradient, or a tuple with a gradient or None for each. `shape(*shapes)` gives the "
          "output's, by\n"
          "default the first input's; sizes may be None. They are called on the threads that run "
          "the graph.")
      .def_prop_ro("name", &CustomOp::name, "What messages and saved models call it.")
      .def(
          "__call__",
          [](const CustomOp& op, const nb::args& inputs) {
            if (std::vector<Value> values; nb::try_cast(inputs, values)) return op(values);
            throw nb::type_error("a custom op's inputs are Values");
          },
          nb::sig("def __call__(self, *inputs: covey.Value) -> covey.Value"),
          "Adds the op to the graph of its inputs.")
      .def("__repr__", [](nb::handle self) { return represent(self, {"name"}); });

  using Fallback = std::optional<double>;
  nb::class_<LookupTable>(module, "LookupTable",
                          "A map from integer keys to rows of values. A key that it lacks gives "
                          "`fallback`, or else a DataError.")
      .def(
          "__init__",
          [](LookupTable* self, const Value& keys, const Value& values, Fallback fallback) {
            new (self) LookupTable(keys, values, {fallback});
          },
          "keys"_a, "values"_a, nb::kw_only(), "fallback"_a = nb::none(),
          "A table of one graph, which each session fills after initialising its variables.")
      .def(
          "__init__",
          [](LookupTable* self, const ArrayLike& keys, const ArrayLike& values, Fallback fallback) {
            new (self) LookupTable(to_tensor(keys), to_tensor(values), {fallback});
          },
          "keys"_a, "values"_a, nb::kw_only(), "fallback"_a = nb::none(),
          "A table that is filled at once, and that any number of graphs may share.")
      .def_prop_ro("size", &LookupTable::size, "How many keys it has.")
      .def("lookup", &LookupTable::lookup, "keys"_a, "The row for each of `keys`.")
      .def("__repr__", [](nb::handle self) { return represent(self, {"size"}); });
}

}  // namespace covey::python
