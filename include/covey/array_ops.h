#pragma once

// NumPy's indexing and its functions on whole arrays, with NumPy's meanings. They follow the rules
// of "covey/ops.h", have gradients, and take axes that are open until a run.

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "covey/export.h"
#include "covey/graph.h"
#include "covey/ops.h"
#include "covey/window_ops.h"

namespace covey {

/// Python's `start:stop:step`. The default is all of an axis.
struct Slice {
  std::optional<Size> start = std::nullopt;
  std::optional<Size> stop = std::nullopt;
  std::int64_t step = 1;
};

/// Python's `None` and `...`.
struct NewAxis {};
struct Ellipsis {};

/// What goes between two commas in Python's `x[...]`. A tensor holds integers or a mask of
/// booleans, and a value holds `i32`.
using Subscript = std::variant<Size, Slice, NewAxis, Ellipsis, Tensor, Value>;

/// NumPy's `x[subscripts]`, so `index(x, {Slice{}, 0})` is `x[:, 0]`. A position out of range is a
/// `ShapeError` if that is known now, and otherwise ends the run.
COVEY_API Value index(const Value& x, const std::vector<Subscript>& subscripts);

/// For each place in `indices`, the entry of `x` that it names along `axis`. Their other axes
/// broadcast.
COVEY_API Value take_along_axis(const Value& x, const Value& indices, int axis = -1);

/// `select` under NumPy's name.
inline Value where(const Value& condition, const Operand& a, const Operand& b) {
  return select(condition, a, b);
}

/// The `i32` numbers from `start`, or 0, up to but not including `stop`.
COVEY_API Value arange(const Graph& graph, const Size& stop);
COVEY_API Value arange(const Graph& graph, const Size& start, const Size& stop,
                       std::int64_t step = 1);

/// Joins values of one shape along a new `axis`.
COVEY_API Value stack(const std::vector<Value>& values, int axis = 0);

/// Cuts `axis` into so many equal `parts`, or at some `positions`.
COVEY_API std::vector<Value> split(const Value& x, std::int64_t parts, int axis = 0);
COVEY_API std::vector<Value> split_at(const Value& x, const Sizes& positions, int axis = 0);

/// `x` repeated so many times along each of its last axes.
COVEY_API Value tile(const Value& x, const Sizes& repeats);

/// `x` with some axes, or all, in reverse.
COVEY_API Value flip(const Value& x, const Axes& axes = {});

/// `x` with two axes exchanged.
COVEY_API Value swapaxes(const Value& x, int first, int second);

/// The running sum along `axis`. That of booleans is `i32`.
COVEY_API Value cumsum(const Value& x, int axis);

/// `x` in order along `axis`, and the `i32` positions that put it so. Equal elements keep their
/// order, and NaN counts as the largest.
COVEY_API Value sort(const Value& x, int axis = -1, bool descending = false);
COVEY_API Value argsort(const Value& x, int axis = -1, bool descending = false);

struct TopK {
  Value values;
  Value indices;
};

/// The `k` largest elements along `axis`, the largest first, and their positions.
COVEY_API TopK top_k(const Value& x, const Size& k, int axis = -1);

/// log(sum(exp(x))), without overflow.
COVEY_API Value logsumexp(const Value& x, const Axes& axes = {}, bool keep_dims = false);

/// A sum of products in Einstein's notation, such as "bqd,bkd->bqk". Operands are multiplied from
/// left to right, as matrices.
COVEY_API Value einsum(std::string_view equation, const std::vector<Value>& operands);

struct ResizeOptions {
  Interpolation interpolation = Interpolation::bilinear;
  /// Whether the centres of the corner pixels stay in place, and not the images' outer edges.
  bool align_corners = false;
};

/// Images [batch, height, width, channels] at another size, as PyTorch's `interpolate` gives them.
COVEY_API Value resize(const Value& x, const Size& height, const Size& width,
                       const ResizeOptions& options = {});

}  // namespace covey
