#include "graph/arrays/subscripts.h"
#include "graph/ops/internal_ops.h"
#include "operands.h"

namespace covey::python {
namespace {

using Binary = Value (*)(const Operand&, const Operand&);

auto with_operands(Binary op) {
  return [op](const OperandLike& a, const OperandLike& b) {
    return op(to_operand(a, b), to_operand(b, a));
  };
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
  define("floor_divide", floor_divide, "a // b, with broadcasting.");
  define("remainder", remainder, "a % b, which has the sign of b.");
  define("equal", equal, "Whether each pair of elements is equal.");
  define("not_equal", not_equal, "Whether each pair of elements differs.");
  define("less", less, "a < b, as booleans.");
  define("less_equal", less_equal, "a <= b, as booleans.");
  define("greater", greater, "a > b, as booleans.");
  define("greater_equal", greater_equal, "a >= b, as booleans.");
  module.def("logical_and", logical_and, "a"_a, "b"_a, "a & b, on booleans.");
  module.def("logical_or", logical_or, "a"_a, "b"_a, "a | b, on booleans.");
  for (const char* name : {"select", "where"}) {
    module.def(
        name,
        [](const ValueLike& condition, const OperandLike& a, const OperandLike& b) {
          std::vector<ValueLike> given = {condition};
          for (const auto* value : {std::get_if<Value>(&a), std::get_if<Value>(&b)}) {
            if (value != nullptr) given.emplace_back(*value);
          }
          return select(to_values(given)[0], to_operand(a, b), to_operand(b, a));
        },
        "condition"_a, "a"_a, "b"_a, "`a` where `condition` holds, and `b` elsewhere.");
  }
  using Limit = std::optional<OperandLike>;
  const auto clipped = [](const Value& x, const Limit& low, const Limit& high) {
    const Operand least = low ? to_operand(*low, x) : x;
    if (!high) return select(x < least, least, x);
    return clip(x, least, to_operand(*high, x));
  };
  const char* doc = "`x` limited to a range, of which one end may be None.";
  module.def("clip", clipped, "x"_a, "low"_a = nb::none(), "high"_a = nb::none(), doc);
  nb::borrow<nb::class_<Value>>(nb::type<Value>())
      .def("clip", clipped, "min"_a = nb::none(), "max"_a = nb::none(), doc);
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
    define_with_method(module, name, op, doc);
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
  module.def("flatten", flatten, "x"_a, "Makes one axis of all but the first.");
  module.def("leaky_relu", leaky_relu, "x"_a, "slope"_a = 0.01,
             "x where it is positive, and else slope * x.");
  module.def("elu", elu, "x"_a, "alpha"_a = 1.0,
             "x where it is positive, and else alpha * (e ** x - 1).");
  define_with_method(module, "softmax", softmax, "e ** x, scaled to add up to 1 along `axis`.",
                     "axis"_a = -1);
  define_with_method(module, "log_softmax", log_softmax,
                     "The logarithm of the softmax, without its rounding.", "axis"_a = -1);
  module.def(
      "cast", [](const Value& x, const DTypeLike& dtype) { return cast(x, to_dtype(dtype)); },
      "x"_a, "dtype"_a, "`x` as another type. Going to integers drops the fraction and saturates.");
}

void bind_movement(nb::module_& module) {
  module.def(
      "element_count",
      [](const Value& x, const AxesLike& axes) { return element_count(x, to_axes(axes)); }, "x"_a,
      "axes"_a = nb::none(),
      "The product of the sizes that `axes` have in a run, as an f32 scalar.");
  module.def("reshape", reshape_to, "x"_a, "shape"_a,
             "The same elements under another shape, in which one size may be -1.");
  module.def("expand_dims", expand_dims, "x"_a, "axis"_a, "Inserts an axis of size 1.");
  module.def("broadcast_to", broadcast_to_sizes, "x"_a, "shape"_a, "`x` repeated to fill `shape`.");
  module.def(
      "transpose",
      [](const Value& x, const std::optional<Axes>& axes) {
        return transpose(x, axes.value_or(Axes()));
      },
      "x"_a, "axes"_a = nb::none(),
      "The result's axis i is x's axis axes[i]. By default their order is reversed.");
  module.def(
      "slice",
      [](const Value& x, int axis, const SizeLike& start, const SizeLike& stop, std::int64_t step) {
        const Size first = to_open_size(start);
        const Size last = stop ? to_open_size(stop) : kEnd;
        if (first.known() && last.known())
          return slice(x, axis, *first.known(), *last.known(), step);
        return slice_axis(x, axis, {first, last, step});
      },
      "x"_a, "axis"_a, "start"_a, "stop"_a = nb::none(), "step"_a = 1,
      "x[start:stop:step] along `axis`, with a positive step.");
  module.def(
      "concat",
      [](const std::vector<ValueLike>& values, int axis) {
        return concat(values.empty() ? std::vector<Value>() : to_values(values), axis);
      },
      "values"_a, "axis"_a = 0, "Joins `values` along `axis`.");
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
  const auto drawing = [](Value (*like)(const Scope&, const Value&)) {
    return [like](const Scope& scope, const SizesLike& shape) {
      return like(scope, shape_carrier(scope.graph(), to_sizes(shape)));
    };
  };
  module.def("random_uniform", drawing(random_uniform_like), "scope"_a, "shape"_a,
             "Numbers in [0, 1), drawn anew in each run.");
  module.def("random_normal", drawing(random_normal_like), "scope"_a, "shape"_a,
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
  bind_sizes(module);
  bind_operators(nb::borrow<nb::class_<Value>>(nb::type<Value>()));
  bind_binary_ops(module);
  bind_unary_ops(module);
  bind_array_ops(module);
  bind_movement(module);
  bind_window_ops(module);
}

}  // namespace covey::python
