// Ops that go along an axis and keep its length: running sums and sorting.

#include <array>

#include "base/axis.h"
#include "base/fail.h"
#include "covey/array_ops.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

TensorTypes cumsum_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  resolve_axis(attributes.integer("axis"), inputs[0].shape);
  attributes.flag("reverse");
  return numeric_elementwise(inputs, attributes);
}

std::vector<Value> cumsum_gradient(const Backward& node) {
  return {running_sum(node.gradient, static_cast<int>(node.attributes.integer("axis")),
                      !node.attributes.flag("reverse"))};
}

/// The op works on the last axis.
TensorTypes argsort_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  resolve_axis(-1, inputs[0].shape);
  attributes.flag("descending");
  return {{DType::i32, numeric_elementwise(inputs, attributes)[0].shape}};
}

constexpr auto kScanOps = std::array{
    OpDefinition{Op::cumsum, "cumsum", 1, cumsum_type, cumsum_gradient},
    OpDefinition{Op::argsort, "argsort", 1, argsort_type},
};

/// The elements at the first `count` places of the sorted axis, or at all.
TopK sorted_along(const Value& x, int axis, bool descending, const std::optional<Size>& count) {
  const Value rows = move_axis(x, axis, -1);
  Value order = add_op(Op::argsort, {as_countable(rows)}, {{"descending", {descending}}});
  if (count) {
    Sizes sizes = sizes_of(order);
    sizes.back() = *count;
    // The reshape ends a run whose axis is too short.
    order = reshape(index(order, {Ellipsis{}, Slice{0, count}}), sizes);
  }
  return {move_axis(take_along_last(rows, order, true), -1, axis), move_axis(order, -1, axis)};
}

}  // namespace

std::span<const OpDefinition> scan_ops() { return kScanOps; }

Value running_sum(const Value& x, int axis, bool reverse) {
  return add_op(Op::cumsum, {as_countable(x)}, {{"axis", {axis}}, {"reverse", {reverse}}});
}

Value cumsum(const Value& x, int axis) { return running_sum(x, axis, false); }

Value sort(const Value& x, int axis, bool descending) {
  return at_place("sort", [&] { return sorted_along(x, axis, descending, std::nullopt).values; });
}

Value argsort(const Value& x, int axis, bool descending) {
  return at_place("sort", [&] { return sorted_along(x, axis, descending, std::nullopt).indices; });
}

TopK top_k(const Value& x, const Size& k, int axis) {
  return at_place("top_k", [&] {
    const std::int64_t length = x.shape()[axis];
    if (k.known() && (*k.known() < 0 || (length != kAny && *k.known() > length)))
      fail<ShapeError>("axis {} of shape {} does not have {} elements", axis, x.shape(),
                       *k.known());
    return sorted_along(x, axis, true, k);
  });
}

}  // namespace covey
