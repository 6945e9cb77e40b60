// NumPy's functions and methods, with its names for their arguments.

#include <algorithm>

#include "base/axis.h"
#include "base/fail.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"
#include "graph/size_code.h"
#include "keywords.h"
#include "operands.h"

namespace covey::python {
namespace {

using ReductionOp = Value (*)(const Value&, const Axes&, bool);

/// Covey takes no axes for all, and NumPy takes them for none.
Value reduced_as_in_numpy(ReductionOp op, const Value& x, const AxesLike& axis, bool keepdims) {
  if (axis && to_axes(axis).empty()) return op(expand_dims(x, 0), {0}, false);
  return op(x, to_axes(axis), keepdims);
}

Value flat(const Value& x) { return reshape(x, {kAny}); }

/// A method's sizes or axes, which come one by one or in one sequence.
template <class Result>
Result unpacked(const nb::args& given) {
  const bool is_sequence = given.size() == 1 && nb::isinstance<nb::sequence>(given[0]);
  if (Result result; nb::try_cast(is_sequence ? nb::handle(given[0]) : nb::handle(given), result))
    return result;
  throw nb::type_error("expected integers, one by one or in a sequence");
}

void bind_reductions(nb::module_& module, nb::class_<Value>& value) {
  const auto method = [&](const char* name, ReductionOp op, const char* doc) {
    const auto function = [op](const Value& x, const AxesLike& axis, bool keepdims) {
      return reduced_as_in_numpy(op, x, axis, keepdims);
    };
    value.def(name, function, "axis"_a = nb::none(), "keepdims"_a = false, doc);
  };
  const auto define = [&](const char* name, ReductionOp op, const char* doc) {
    module.def(
        name,
        [op](const Value& x, const AxesLike& axes, bool keep_dims, const AxesLike& axis,
             bool keepdims) {
          if (axes && axis) throw nb::type_error("give axis or axes, not both");
          return axes ? op(x, to_axes(axes), keep_dims || keepdims)
                      : reduced_as_in_numpy(op, x, axis, keep_dims || keepdims);
        },
        "x"_a, "axes"_a = nb::none(), "keep_dims"_a = false, nb::kw_only(), "axis"_a = nb::none(),
        "keepdims"_a = false, doc);
    if (op != variance) method(name, op, doc);
  };
  define("sum", sum, "The sum over one axis, several, or by default all.");
  define("mean", mean, "The mean over one axis, several, or by default all.");
  define("variance", variance,
         "The mean squared distance from the mean, over one axis, several, or all.");
  define("max", max,
         "The largest element over one axis, several, or all. Ties share the gradient.");
  define("min", min,
         "The smallest element over one axis, several, or all. Ties share the gradient.");
  define("logsumexp", logsumexp, "log(sum(exp(x))) without overflow, over some axes or all.");
  const auto spread = [&](const char* name, bool is_root, const char* doc) {
    const auto function = [is_root](const Value& x, const AxesLike& axis, bool keepdims,
                                    double ddof) {
      Value squares = reduced_as_in_numpy(variance, x, axis, keepdims);
      const Value count = element_count(x, to_axes(axis));
      if (ddof != 0) squares = squares * (count / (count - ddof));
      return is_root ? root_of_squares(squares) : squares;
    };
    value.def(name, function, "axis"_a = nb::none(), "keepdims"_a = false, nb::kw_only(),
              "ddof"_a = 0, doc);
  };
  spread("var", false, "The sum of squared distances from the mean, over their count less `ddof`.");
  spread("std", true, "The square root of var.");
  method(
      "any",
      [](const Value& x, const Axes& axes, bool keep) {
        return sum(cast(x, DType::boolean), axes, keep) > 0;
      },
      "Whether any element is true, over some axes or all.");
  method(
      "all",
      [](const Value& x, const Axes& axes, bool keep) {
        return equal(sum(equal(x, 0), axes, keep), 0);
      },
      "Whether all elements are true, over some axes or all.");

  const auto position = [&](const char* name, Value (*op)(const Value&, int), const char* doc) {
    const auto function = [op](const Value& x, std::optional<int> axis, bool keepdims) {
      Value found = axis ? op(x, *axis) : op(flat(x), 0);
      while (keepdims && found.shape().rank() < x.shape().rank())
        found = expand_dims(found, axis.value_or(0));
      return found;
    };
    module.def(name, function, "x"_a, "axis"_a.none() = -1, nb::kw_only(), "keepdims"_a = false,
               doc);
    value.def(name, function, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false, doc);
  };
  position("argmax", argmax, "The position of the first largest element along `axis`.");
  position("argmin", argmin, "The position of the first smallest element along `axis`.");
}

void bind_arranging(nb::module_& module) {
  module.def(
      "stack",
      [](const std::vector<ValueLike>& values, int axis) { return stack(to_values(values), axis); },
      "values"_a, "axis"_a = 0, "Joins values of one shape along a new `axis`.");
  module.def(
      "split",
      [](const Value& x, const std::variant<std::int64_t, std::vector<SizeLike>>& parts, int axis) {
        if (const auto* count = std::get_if<std::int64_t>(&parts)) return split(x, *count, axis);
        return split_at(x, to_sizes(std::get<1>(parts)), axis);
      },
      "x"_a, "indices_or_sections"_a, "axis"_a = 0,
      "Cuts `axis` into so many equal parts, or at a list of positions.");
  module.def(
      "tile", [](const Value& x, const SizesLike& reps) { return tile(x, to_sizes(reps)); }, "x"_a,
      "reps"_a, "`x` repeated so many times along each of its last axes.");
  module.def(
      "flip",
      [](const Value& x, const AxesLike& axis) {
        return axis && to_axes(axis).empty() ? x : flip(x, to_axes(axis));
      },
      "x"_a, "axis"_a = nb::none(), "`x` with one axis, several, or by default all, in reverse.");
  module.def(
      "arange",
      [](const SizeLike& start, const SizeLike& stop, std::int64_t step, const DTypeLike& dtype,
         const std::optional<Value>& like) -> nb::object {
        const Sizes ends = at_place("arange", [&] {
          return stop ? Sizes{to_open_size(start), to_open_size(stop)}
                      : Sizes{0, to_open_size(start)};
        });
        const std::vector<Value>& sources = (ends[0].known() ? ends[1] : ends[0]).sources();
        const Graph graph = like ? like->graph() : sources.empty() ? Graph() : sources[0].graph();
        const nb::object numbers =
            nb::cast(cast(arange(graph, ends[0], ends[1], step), to_dtype(dtype)));
        return like || !sources.empty() ? numbers : numbers.attr("eval")();
      },
      "start"_a.none(), "stop"_a = nb::none(), "step"_a = 1, nb::kw_only(), "dtype"_a = "i32",
      "like"_a = nb::none(),
      "The integers of range(start, stop, step), in the graph of an open size among those, or of "
      "`like`.\nWith neither, it is a NumPy array, which can stand beside a Value as well.");
  module.def(
      "take_along_axis",
      [](const Value& x, const ValueLike& indices, std::optional<int> axis) {
        return take_along_axis(axis ? x : flat(x), to_value(indices, x.graph()), axis.value_or(0));
      },
      "x"_a, "indices"_a, "axis"_a.none() = -1,
      "For each place in `indices`, the entry of `x` that it names along `axis`.");
  module.def(
      "einsum",
      [](std::string_view equation, const nb::args& operands) {
        return einsum(equation, to_values(nb::cast<std::vector<ValueLike>>(operands)));
      },
      nb::sig("def einsum(equation: str, /, *operands: covey.Value | numpy.typing.ArrayLike) -> "
              "covey.Value"),
      "A sum of products in Einstein's notation, such as 'bqd,bkd->bqk'.");
  module.def(
      "resize",
      [](const Value& x, const SizesLike& size, const Named<Interpolation>& interpolation,
         bool align_corners) {
        const Sizes sizes = to_sizes(size);
        if (sizes.empty() || sizes.size() > 2)
          fail<ArgumentError>("resize: a size is one number or (height, width)");
        return resize(x, sizes.front(), sizes.back(), {to_enum(interpolation), align_corners});
      },
      "x"_a, "size"_a, "interpolation"_a = "bilinear", nb::kw_only(), "align_corners"_a = false,
      "Images [batch, height, width, channels] at another size, as PyTorch's interpolate gives "
      "them.");
}

void bind_scans(nb::module_& module) {
  define_with_method(
      module, "cumsum",
      [](const Value& x, std::optional<int> axis) {
        return cumsum(axis ? x : flat(x), axis.value_or(0));
      },
      "The running sum along `axis`, or by default along all elements.", "axis"_a = nb::none());
  const auto sorting = [](Value (*op)(const Value&, int, bool)) {
    return [op](const Value& x, std::optional<int> axis, bool descending) {
      return op(axis ? x : flat(x), axis.value_or(0), descending);
    };
  };
  // NumPy's method sorts in place, so there is none.
  module.def("sort", sorting(sort), "x"_a, "axis"_a.none() = -1, nb::kw_only(),
             "descending"_a = false, "`x` in order along `axis`. NaN counts as the largest.");
  define_with_method(module, "argsort", sorting(argsort),
                     "The positions that sort `axis`. Equal elements keep their order.",
                     "axis"_a.none() = -1, nb::kw_only(), "descending"_a = false);
  module.def(
      "top_k",
      [](const Value& x, const SizeLike& k, int axis) {
        const auto [values, indices] = top_k(x, to_open_size(k), axis);
        return std::pair(values, indices);
      },
      "x"_a, "k"_a, "axis"_a = -1,
      "The `k` largest elements along `axis`, the largest first, and their positions.");
}

Value without_ones(Value x, const AxesLike& axis) {
  const Shape shape = x.shape();
  const Axes named = to_axes(axis);
  for (const int each : named) at_place("squeeze", [&] { return shape[each]; });
  for (int own = shape.rank() - 1; own >= 0; --own) {
    const bool is_named =
        std::ranges::count(named, own) + std::ranges::count(named, own - shape.rank()) > 0;
    if (axis ? is_named : shape[own] == 1) x = squeeze(x, own);
  }
  return x;
}

void bind_shape_methods(nb::module_& module, nb::class_<Value>& value) {
  define_with_method(module, "squeeze", without_ones,
                     "Removes some axes of size 1, or all that are known to have that size.",
                     "axis"_a = nb::none());
  define_with_method(module, "swapaxes", swapaxes, "`x` with two axes exchanged.", "axis1"_a,
                     "axis2"_a);
  value
      .def_prop_ro(
          "ndim", [](const Value& x) { return x.shape().rank(); }, "How many axes it has.")
      .def_prop_ro(
          "sizes",
          [](const Value& x) {
            nb::list sizes;
            for (const Size& size : sizes_of(x)) sizes.append(show_size(size));
            return nb::tuple(sizes);
          },
          nb::sig("def sizes(self) -> tuple[typing.Any, ...]"),
          "Its shape, with a Size in place of each None.")
      .def_prop_ro(
          "T", [](const Value& x) { return transpose(x); }, "Its axes in reverse order.")
      .def(
          "reshape",
          [](const Value& x, const nb::args& shape) {
            return reshape_to(x, unpacked<std::vector<SizeLike>>(shape));
          },
          nb::sig("def reshape(self, *shape: typing.Any) -> covey.Value"),
          "The same elements under another shape, in which one size may be -1.")
      .def(
          "transpose",
          [](const Value& x, const nb::args& axes) { return transpose(x, unpacked<Axes>(axes)); },
          nb::sig("def transpose(self, *axes: typing.Any) -> covey.Value"),
          "The result's axis i is its axis axes[i]. By default their order is reversed.")
      .def_prop_ro(
          "size", [](const Value& x) { return show_size(product_of(sizes_of(x))); },
          "How many elements it has.")
      .def("ravel", flat, "All its elements along one axis.")
      .def(
          "flatten",
          [](const Value& x, int first) {
            return first == 0 ? flat(x)
                              : merge_axes(x, resolve_axis(first, x.shape()), x.shape().rank());
          },
          "first"_a = 0,
          "Makes one axis of those from the `first` on; covey.flatten(x) is x.flatten(1).")
      .def(
          "astype",
          [](const Value& x, const DTypeLike& dtype) {
            return cast(x, graph_dtype(to_dtype(dtype)));
          },
          "dtype"_a, "Its elements as another type, with 32 bits for NumPy's types of 64.");
}

void bind_debugging(nb::module_& module, nb::class_<Value>& value) {
  const auto watched = [](const Value& x, nb::handle function) {
    return watch(x, [shared = share(function)](const Tensor& tensor) {
      const WithGil gil;
      call(shared.get(), nb::make_tuple(tensor));
    });
  };
  module.def(
      "watch", [=](const Value& x, const Function& function) { return watched(x, function); },
      "x"_a, "function"_a,
      "`x`, whose array is handed to `function` in each run that uses the result.");
  define_with_method(
      module, "show",
      [=](const Value& x, const std::string& name) {
        return watched(
            x, nb::module_::import_("functools")
                   .attr("partial")(nb::module_::import_("covey._values").attr("show"), name));
      },
      "`x`, which is printed in each run that uses the result.", "name"_a = "value");
  value.def(
      "eval",
      [](nb::handle self, const std::optional<nb::dict>& inputs,
         const std::optional<Session>& session) {
        const Graph graph = nb::cast<Value>(self).graph();
        const nb::object own =
            nb::cast(session ? *session : without_gil([&] { return Session(graph); }));
        return nb::object(own.attr("run")(self, inputs));
      },
      "inputs"_a = nb::none(), "session"_a = nb::none(),
      nb::sig("def eval(self, inputs: dict[covey.Value, typing.Any] | None = None, session: "
              "covey.Session | None = None) -> numpy.typing.NDArray[typing.Any]"),
      "Computes it now, for a look: in `session`, or in a new one with the first weights of seed "
      "0.");
}

}  // namespace

void bind_array_ops(nb::module_& module) {
  bind_enum<Interpolation>(
      module, "Interpolation",
      "How images are scaled. In transforms, bilinear and bicubic are antialiased.");
  auto value = nb::borrow<nb::class_<Value>>(nb::type<Value>());
  bind_reductions(module, value);
  bind_arranging(module);
  bind_scans(module);
  bind_shape_methods(module, value);
  bind_debugging(module, value);
}

}  // namespace covey::python
