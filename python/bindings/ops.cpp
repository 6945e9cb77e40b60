#include "conversions.h"

namespace covey::python {
namespace {

using OperandLike = std::variant<Value, double, ArrayLike>;
using AxesLike = std::optional<std::variant<int, Axes>>;
using Binary = Value (*)(const Operand&, const Operand&);

/// An array becomes a constant of the type and the graph of `beside`.
Operand to_operand(const OperandLike& given, const OperandLike& beside) {
  if (const auto* value = std::get_if<Value>(&given)) return *value;
  if (const auto* number = std::get_if<double>(&given)) return *number;
  const Tensor tensor = to_tensor(std::get<ArrayLike>(given));
  if (tensor.shape().rank() == 0) return tensor.item();
  const auto* other = std::get_if<Value>(&beside);
  if (other == nullptr)
    throw nb::type_error("an array needs a Value beside it; make it one with Graph.constant");
  return other->graph().constant(tensor.to(other->dtype()));
}

auto with_operands(Binary op) {
  return [op](const OperandLike& a, const OperandLike& b) {
    return op(to_operand(a, b), to_operand(b, a));
  };
}

Axes to_axes(const AxesLike& axes) {
  if (!axes) return {};
  return std::holds_alternative<int>(*axes) ? Axes{std::get<int>(*axes)} : std::get<Axes>(*axes);
}

void bind_operators(nb::class_<Value> value) {
  const auto define = [&](const char* name, const char* reflected, Binary op) {
    value.def(
        name, [op](const Value& a, const OperandLike& b) { return op(a, to_operand(b, a)); },
        nb::is_operator());
    if (reflected == nullptr) return;
    value.def(
        reflected, [op](const Value& b, const OperandLike& a) { return op(to_operand(a, b), b); },
        nb::is_operator());
  };
  define("__add__", "__radd__", add);
  define("__sub__", "__rsub__", subtract);
  define("__mul__", "__rmul__", multiply);
  define("__truediv__", "__rtruediv__", divide);
  define("__pow__", "__rpow__", pow);
  define("__matmul__", "__rmatmul__",
         [](const Operand& a, const Operand& b) { return matmul(a.value(), b.value()); });
  define("__lt__", nullptr, less);
  define("__le__", nullptr, less_equal);
  define("__gt__", nullptr, greater);
  define("__ge__", nullptr, greater_equal);
  value.def("__and__", logical_and, nb::is_operator()).def("__or__", logical_or, nb::is_operator());
  value.def("__neg__", negative).def("__abs__", abs).def("__invert__", logical_not);
  // Tells NumPy to leave `array + value` to the reflected operators.
  value.attr("__array_ufunc__") = nb::none();
}

void bind_binary_ops(nb::module_& module) {
  const auto define = [&](const char* name, Binary op, const char* doc) {
    module.def(name, with_operands(op), "a"_a, "b"_a, doc);
  };
  define("add", add, "a + b, with broadcasting.");
  define("subtract", subtract, "a - b, with broadcasting.");
  define("multiply", multiply, "a * b, with broadcasting.");
  define("divide", divide, "a / b, with broadcasting.");
  define("pow", pow, "a ** b, with broadcasting.");
  define("minimum", minimum, "The smaller of each pair of elements, or NaN if either is.");
  define("maximum", maximum, "The larger of each pair of elements, or NaN if either is.");
  define("equal", equal,
         "Whether each pair of elements is equal. The operator == compares Python objects.");
  define("not_equal", not_equal, "Whether each pair of elements differs.");
  define("less", less, "a < b, as booleans.");
  define("less_equal", less_equal, "a <= b, as booleans.");
  define("greater", greater, "a > b, as booleans.");
  define("greater_equal", greater_equal, "a >= b, as booleans.");
  module.def("logical_and", logical_and, "a"_a, "b"_a, "a & b, on booleans.");
  module.def("logical_or", logical_or, "a"_a, "b"_a, "a | b, on booleans.");
  module.def(
      "select",
      [](const Value& condition, const OperandLike& a, const OperandLike& b) {
        return select(condition, to_operand(a, b), to_operand(b, a));
      },
      "condition"_a, "a"_a, "b"_a, "`a` where `condition` holds, and `b` elsewhere.");
  module.def(
      "clip",
      [](const Value& x, const OperandLike& low, const OperandLike& high) {
        return clip(x, to_operand(low, x), to_operand(high, x));
      },
      "x"_a, "low"_a, "high"_a, "`x` limited to the range from `low` to `high`.");
  module.def(
      "matmul",
      [](const Value& a, const Value& b, bool transpose_a, bool transpose_b) {
        return matmul(a, b, {transpose_a, transpose_b});
      },
      "a"_a, "b"_a, nb::kw_only(), "transpose_a"_a = false, "transpose_b"_a = false,
      "The matrix product over the last two axes. Axes before those broadcast.");
}

void bind_unary_ops(nb::module_& module) {
  const auto define = [&](const char* name, Value (*op)(const Value&), const char* doc) {
    module.def(name, op, "x"_a, doc);
  };
  define("negative", negative, "-x.");
  define("square", square, "x * x.");
  define("abs", abs, "The magnitude of each element.");
  define("floor", floor, "Each element rounded down.");
  define("sqrt", sqrt, "The square root of each element.");
  define("exp", exp, "e ** x.");
  define("expm1", expm1, "e ** x - 1, accurate near 0.");
  define("log", log, "The natural logarithm of each element.");
  define("log1p", log1p, "log(1 + x), accurate near 0.");
  define("sin", sin, "The sine of each element.");
  define("cos", cos, "The cosine of each element.");
  define("erf", erf, "The error function of each element.");
  define("relu", relu, "max(x, 0).");
  define("gelu", gelu, "x times the normal distribution function of x, exactly.");
  define("silu", silu, "x * sigmoid(x).");
  define("sigmoid", sigmoid, "1 / (1 + e ** -x).");
  define("tanh", tanh, "The hyperbolic tangent of each element.");
  define("softplus", softplus, "log(1 + e ** x).");
  define("logical_not", logical_not, "~x, on booleans.");
  define("stop_gradient", stop_gradient, "`x`, through which no gradient flows.");
  define("flatten", flatten, "Makes one axis of all but the first.");
  module.def("leaky_relu", leaky_relu, "x"_a, "slope"_a = 0.01,
             "x where it is positive, and else slope * x.");
  module.def("elu", elu, "x"_a, "alpha"_a = 1.0,
             "x where it is positive, and else alpha * (e ** x - 1).");
  module.def("softmax", softmax, "x"_a, "axis"_a = -1,
             "e ** x, scaled to add up to 1 along `axis`.");
  module.def("log_softmax", log_softmax, "x"_a, "axis"_a = -1,
             "The logarithm of the softmax, without its rounding.");
  module.def(
      "cast", [](const Value& x, const DTypeLike& dtype) { return cast(x, to_dtype(dtype)); },
      "x"_a, "dtype"_a, "`x` as another type. Going to integers drops the fraction and saturates.");
}

void bind_reductions(nb::module_& module) {
  const auto define = [&](const char* name, Value (*op)(const Value&, const Axes&, bool),
                          const char* doc) {
    module.def(
        name,
        [op](const Value& x, const AxesLike& axes, bool keep_dims) {
          return op(x, to_axes(axes), keep_dims);
        },
        "x"_a, "axes"_a = nb::none(), "keep_dims"_a = false, doc);
  };
  define("sum", sum, "The sum over one axis, several, or by default all.");
  define("mean", mean, "The mean over one axis, several, or by default all.");
  define("variance", variance,
         "The mean squared distance from the mean, over one axis, several, or all.");
  define("max", max,
         "The largest element over one axis, several, or all. Ties share the gradient.");
  define("min", min,
         "The smallest element over one axis, several, or all. Ties share the gradient.");
  module.def("argmax", argmax, "x"_a, "axis"_a = -1,
             "The position of the first largest element along `axis`.");
  module.def("argmin", argmin, "x"_a, "axis"_a = -1,
             "The position of the first smallest element along `axis`.");
  module.def(
      "element_count",
      [](const Value& x, const AxesLike& axes) { return element_count(x, to_axes(axes)); }, "x"_a,
      "axes"_a = nb::none(),
      "The product of the sizes that `axes` have in a run, as an f32 scalar.");
}

void bind_movement(nb::module_& module) {
  module.def("reshape", reshape, "x"_a, "shape"_a,
             "The same elements under another shape, in which one size may be -1.");
  module.def("expand_dims", expand_dims, "x"_a, "axis"_a, "Inserts an axis of size 1.");
  module.def("squeeze", squeeze, "x"_a, "axis"_a, "Removes an axis of size 1.");
  module.def("broadcast_to", broadcast_to, "x"_a, "shape"_a, "`x` repeated to fill `shape`.");
  module.def(
      "transpose",
      [](const Value& x, const std::optional<Axes>& axes) {
        return transpose(x, axes.value_or(Axes()));
      },
      "x"_a, "axes"_a = nb::none(),
      "The result's axis i is x's axis axes[i]. By default their order is reversed.");
  module.def(
      "slice",
      [](const Value& x, int axis, std::int64_t start, std::optional<std::int64_t> stop,
         std::int64_t step) { return slice(x, axis, start, stop.value_or(kEnd), step); },
      "x"_a, "axis"_a, "start"_a, "stop"_a = nb::none(), "step"_a = 1,
      "x[start:stop:step] along `axis`, with a positive step.");
  module.def("concat", concat, "values"_a, "axis"_a, "Joins `values` along `axis`.");
  module.def("pad", pad, "x"_a, "widths"_a, "value"_a = 0.0,
             "Adds `value` around each axis, by a (before, after) pair for each.");
  module.def("gather", gather, "x"_a, "indices"_a, "axis"_a = 0,
             "The entries of `axis` at the i32 `indices`, whose axes take its place.");
  module.def(
      "one_hot",
      [](const Value& indices, std::int64_t depth, const DTypeLike& dtype) {
        return one_hot(indices, depth, to_dtype(dtype));
      },
      "indices"_a, "depth"_a, "dtype"_a = "f32",
      "A new last axis of size `depth`, with 1 at each index and 0 elsewhere.");
  module.def("sequence_length", sequence_length, "x"_a, "value"_a = 0.0,
             "Each row's length in [batch, time, ...]: the position after its last step that is "
             "not all `value`.");
  module.def("sequence_mask", sequence_mask, "lengths"_a, "like"_a,
             "Booleans [batch, time] for the steps of `like`, true within each row's length.");
  module.def("random_uniform", random_uniform, "scope"_a, "shape"_a,
             "Numbers in [0, 1), drawn anew in each run.");
  module.def("random_normal", random_normal, "scope"_a, "shape"_a,
             "Standard normal numbers, drawn anew in each run.");
  module.def("random_uniform_like", random_uniform_like, "scope"_a, "like"_a,
             "random_uniform in the shape that `like` has in a run.");
  module.def("random_normal_like", random_normal_like, "scope"_a, "like"_a,
             "random_normal in the shape that `like` has in a run.");
}

void bind_window_ops(nb::module_& module) {
  const auto convolution = [&](const char* name, decltype(&conv2d) op, const char* doc) {
    module.def(
        name,
        [op](const Value& x, const Value& weight, const Numbers& stride, const PaddingLike& padding,
             const Numbers& dilation, std::int64_t groups, const Numbers& output_padding) {
          return op(x, weight,
                    {to_size(stride), to_padding(padding), to_size(dilation), groups,
                     to_size(output_padding)});
        },
        "x"_a, "weight"_a, nb::kw_only(), "stride"_a = 1, "padding"_a = "same", "dilation"_a = 1,
        "groups"_a = 1, "output_padding"_a = 0, doc);
  };
  convolution("conv2d", conv2d,
              "Correlates images [batch, height, width, channels] with a weight [height, width, in "
              "/ groups, out].");
  convolution("conv2d_transpose", conv2d_transpose,
              "The transpose of conv2d, with a weight [height, width, in / groups, out].");

  const auto pooling = [&](const char* name, decltype(&max_pool) op, const char* doc) {
    module.def(
        name,
        [op](const Value& x, const Numbers& kernel, const std::optional<Numbers>& stride,
             const PaddingLike& padding) { return op(x, to_pooling(kernel, stride, padding)); },
        "x"_a, "kernel"_a = 2, nb::kw_only(), "stride"_a = nb::none(), "padding"_a = "valid", doc);
  };
  pooling("max_pool", max_pool,
          "The largest element of each window. The stride is the kernel's size unless given.");
  pooling("average_pool", average_pool,
          "The mean of each window, in which padding is not counted.");
}

}  // namespace

void bind_ops(nb::module_& module) {
  bind_operators(nb::borrow<nb::class_<Value>>(nb::type<Value>()));
  bind_binary_ops(module);
  bind_unary_ops(module);
  bind_reductions(module);
  bind_movement(module);
  bind_window_ops(module);
}

}  // namespace covey::python
