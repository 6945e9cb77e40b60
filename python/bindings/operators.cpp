// Python's operators on values and on open sizes.

#include <array>

#include "base/fail.h"
#include "graph/ops/rules.h"
#include "operands.h"

namespace covey::python {
namespace {

using BinaryOp = Value (*)(const Operand&, const Operand&);

/// Those that give a size for two whole numbers.
struct WholeOperator {
  const char* name;
  BinaryOp on_values;
  Size (*on_sizes)(const Size&, const Size&);
};

constexpr auto kWholeOperators = std::to_array<WholeOperator>({{"add", add, operator+}, {"sub", subtract, operator-}, {"mul", multiply, operator*}, {"floordiv", floor_divide, operator/}, {"mod", remainder, operator%}});

/// What == and != give. Its truth is that of `is`, so that lists and dicts of values work.
struct Comparison : Value {
  bool truth;
};

template <class Self>
void define_operator(nb::class_<Self>& type, const std::string& name, BinaryOp op,
                     bool reflects = true) {
  type.def(("__" + name + "__").c_str(),
           [op](const Self& a, const OperandLike& b) { return op(a, to_operand(b, a)); },
           nb::is_operator());
  if (!reflects) return;
  type.def(("__r" + name + "__").c_str(),
           [op](const Self& b, const OperandLike& a) { return op(to_operand(a, b), b); },
           nb::is_operator());
}

template <class Self>
void define_shared_operators(nb::class_<Self>& type) {
  define_operator(type, "truediv", divide);
  define_operator(type, "pow", pow);
  define_operator(type, "lt", less, false);
  define_operator(type, "le", less_equal, false);
  define_operator(type, "gt", greater, false);
  define_operator(type, "ge", greater_equal, false);
  // Tells NumPy to leave `array + value` to the reflected operators.
  type.attr("__array_ufunc__") = nb::none();
}

nb::object compared(nb::handle self, nb::handle other, bool is_equal) {
  const bool truth = self.is(other) == is_equal;
  const auto refusal = [&](const std::string& message) {
    return call_helper("covey._values", "Incomparable", nb::make_tuple(truth, message));
  };
  // Searching a list of variables should not add to their graph.
  if (nb::isinstance<Variable>(self) && nb::isinstance<Variable>(other))
    return refusal("== only tells whether two variables are the same one; use covey.equal");
  if (!nb::isinstance<Value>(other) && !nb::isinstance<Size>(other) &&
      !nb::cast<bool>(call_helper("covey._values", "holds_numbers", nb::make_tuple(other)))) {
    return nb::borrow(Py_NotImplemented);
  }
  const auto value = nb::cast<Value>(self);
  try {
    const Value same = equal(value, to_operand(nb::cast<OperandLike>(other), value));
    return nb::cast(Comparison{is_equal ? same : logical_not(same), truth});
  } catch (const Error& error) {
    return refusal(error.what());
  }
}

Subscript to_subscript(nb::handle given) {
  const auto bound = [&](const char* name) -> std::optional<Size> {
    SizeLike size;
    if (!nb::try_cast(given.attr(name), size))
      throw nb::type_error("a slice's bounds are integers, sizes or None");
    return size ? std::optional(to_open_size(size)) : std::nullopt;
  };
  if (given.is_none()) return NewAxis();
  if (given.is(nb::ellipsis())) return Ellipsis();
  if (nb::isinstance<Value>(given)) return nb::cast<Value>(given);
  if (nb::isinstance<Size>(given)) return nb::cast<Size>(given);
  if (nb::isinstance<nb::slice>(given)) {
    const std::optional<std::int64_t> step = bound("step").value_or(1).known();
    if (!step) throw nb::type_error("a slice's step cannot be an open size");
    return Slice{bound("start"), bound("stop"), *step};
  }
  Tensor tensor = to_tensor(nb::borrow<ArrayLike>(given));
  const bool is_integer = tensor.dtype() == DType::i64 || tensor.dtype() == DType::i32;
  if (tensor.shape().rank() > 0 || !is_integer) return tensor;
  return Size(tensor.to(DType::i64).values<std::int64_t>()[0]);
}

Value subscripted(const Value& x, nb::handle given) {
  std::vector<Subscript> subscripts;
  const bool is_tuple = nb::isinstance<nb::tuple>(given);
  for (const nb::handle each : is_tuple ? nb::tuple(given) : nb::make_tuple(given))
    subscripts.push_back(to_subscript(each));
  return index(x, subscripts);
}

Value logical_xor(const Value& a, const Value& b) {
  return logical_and(logical_or(a, b), not_equal(a, b));
}

template <auto Op>
Value on_booleans(const Operand& a, const Operand& b) {
  const std::vector<Value> both = as_values(a, b);
  return Op(both[0], both[1]);
}

/// As in NumPy, a vector stands for a row on the left, and for a column on the right.
Value matrix_product(const Operand& left, const Operand& right) {
  const Value& a = left.value();
  const Value& b = right.value();
  if (b.shape().rank() == 1) return squeeze(matrix_product(a, expand_dims(b, 1)), -1);
  return a.shape().rank() == 1 ? squeeze(matmul(expand_dims(a, 0), b), -2) : matmul(a, b);
}

}  // namespace

void bind_sizes(nb::module_& module) {
  nb::class_<Size> type(
      module, "Size",
      "A whole number that is open until a run, as in Value.sizes. It goes wherever a size or a "
      "number does.\n\n+, -, *, // and % with integers and sizes give a Size, and other arithmetic "
      "gives a Value.");
  for (const WholeOperator& op : kWholeOperators) {
    for (const bool reflects : {false, true}) {
      const std::string name = fmt::format("__{}{}__", reflects ? "r" : "", op.name);
      const auto function = [op, reflects](const Size& own, nb::handle other) {
        if (SizeLike whole; nb::try_cast(other, whole)) {
          const Size size = to_open_size(whole);
          return nb::cast(show_size(reflects ? op.on_sizes(size, own) : op.on_sizes(own, size)));
        }
        const Operand operand = to_operand(nb::cast<OperandLike>(other), own);
        return nb::cast(reflects ? op.on_values(operand, own) : op.on_values(own, operand));
      };
      const std::string signature =
          fmt::format("def {}(self, other: object, /) -> typing.Any", name);
      type.def(name.c_str(), function, nb::is_operator(), nb::sig(signature.c_str()));
    }
  }
  define_shared_operators(type);
  // These give values, which have no truth, so that no `if` goes the wrong way.
  type.def(
      "__eq__", [](const Size& a, const OperandLike& b) { return equal(a, to_operand(b, a)); },
      nb::is_operator(), nb::sig("def __eq__(self, other: object, /) -> typing.Any"));
  type.def(
      "__ne__", [](const Size& a, const OperandLike& b) { return not_equal(a, to_operand(b, a)); },
      nb::is_operator(), nb::sig("def __ne__(self, other: object, /) -> typing.Any"));
  const auto refuse = [](const Size&) -> bool {
    throw nb::type_error("an open size is not known until a run, so Python cannot decide by it");
  };
  type.def("__neg__", [](const Size& size) { return 0 - size; })
      .def("__bool__", refuse)
      .def("__repr__", [](const Size&) { return "<Size ?>"; });
}

void bind_operators(nb::class_<Value> value) {
  define_shared_operators(value);
  for (const WholeOperator& each : kWholeOperators)
    define_operator(value, each.name, each.on_values);
  define_operator(value, "matmul", matrix_product);
  define_operator(value, "and", on_booleans<logical_and>);
  define_operator(value, "or", on_booleans<logical_or>);
  define_operator(value, "xor", on_booleans<logical_xor>);
  value.def("__neg__", negative).def("__abs__", abs).def("__invert__", logical_not);
  nb::class_<Comparison, Value>(value, "_Comparison", "The booleans that == or != gives.")
      .def("__bool__", [](const Comparison& comparison) { return comparison.truth; });
  value
      .def(
          "__eq__", [](nb::handle self, nb::handle other) { return compared(self, other, true); },
          "other"_a.none(), nb::sig("def __eq__(self, other: object, /) -> typing.Any"))
      .def(
          "__ne__", [](nb::handle self, nb::handle other) { return compared(self, other, false); },
          "other"_a.none(), nb::sig("def __ne__(self, other: object, /) -> typing.Any"))
      .def("__getitem__", subscripted, "subscripts"_a.none(),
           nb::sig("def __getitem__(self, subscripts: object, /) -> covey.Value"))
      .def(
          "__iter__",
          [](const Value& x) {
            if (x.shape().rank() == 0 || x.shape()[0] == kAny)
              throw nb::type_error("only a Value whose first size is known can be iterated over");
            nb::list rows;
            for (std::int64_t row = 0; row < x.shape()[0]; ++row)
              rows.append(index(x, {Size(row)}));
            return nb::iter(rows);
          },
          nb::sig("def __iter__(self) -> collections.abc.Iterator[covey.Value]"));
}

}  // namespace covey::python
