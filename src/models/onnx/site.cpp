#include "models/onnx/site.h"

#include <algorithm>

#include "graph/ops/internal_ops.h"
#include "graph/size_code.h"
#include "models/onnx/fixed_batch.h"

namespace covey::onnx {

Sizes Site::sizes_of_axes(std::size_t input) const {
  Shape whole = shape(input);
  if (build_.opened && !whole.is_known()) whole = shape_in_file(build_, laid(input));
  Sizes sizes(whole.begin(), whole.end());
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (whole[axis] == kAny) sizes[axis] = Size(laid(input).value, laid(input).order[axis]);
  }
  return sizes;
}

int Site::along(const Laid& x, std::int64_t of_file) const {
  const int axis = x.axis(of_file);
  if (build_.opened && x.value.shape()[axis] == kAny) refuse_along_batch(build_);
  return axis;
}

const std::string& Site::name(std::size_t input) const {
  if (!has(input)) fail<DataError>("it lacks input {}", input);
  return node_.inputs[input];
}

Value Site::weight(std::size_t input, const Axes& order) const {
  if (shape(input).rank() != std::ssize(order))
    fail<ShapeError>("takes a weight with {} axes, not {}", order.size(), shape(input));
  return build_.laid(name(input), order).in_order(order);
}

std::vector<Value> Site::aligned(Axes& order, bool joined) const {
  order.clear();
  name(0);
  for (std::size_t i = 0; i < count(); ++i) {
    if (!has(i)) continue;
    const Axes own = laid(i).order;
    if (own.size() > order.size() || (own.size() == order.size() && std::ranges::is_sorted(order)))
      order = own;
  }
  std::vector<Value> values(count());
  for (std::size_t i = 0; i < count(); ++i) {
    if (!has(i)) continue;
    const bool broadcasts = std::ranges::is_sorted(order) || shape(i).rank() == 0;
    Laid x = laid(i);
    for (std::size_t other = 0; build_.opened && other < count(); ++other) {
      if (has(other) && x.shape().is_known()) x = beside_open_batch(*this, i, other, joined);
    }
    values[i] = broadcasts ? x.plain() : x.in_order(order);
  }
  return values;
}

Tensor Site::known(std::size_t input) const {
  if (entry(input).sizes) refuse(fmt::format("an open size in \"{}\"", name(input)));
  const std::optional<Tensor> tensor = build_.contents(name(input));
  if (!tensor) refuse(fmt::format("computing \"{}\" from the inputs' values", name(input)));
  return *tensor;
}

Sizes Site::sizes(std::size_t input) const {
  if (entry(input).sizes) return entry(input).sizes->sizes;
  const Integers numbers = integers(input);
  return {numbers.begin(), numbers.end()};
}

Integers Site::integers(std::size_t input) const {
  const Tensor list = known(input).to(DType::i64);
  return {list.values<std::int64_t>().begin(), list.values<std::int64_t>().end()};
}

std::optional<Integers> Site::integers(std::string_view attribute, std::size_t input) const {
  if (const auto* list = find<Integers>(attribute)) return *list;
  return has(input) ? std::optional(integers(input)) : std::nullopt;
}

Outputs known_as(const Site& site, Entry entry) {
  site.build().entries[site.node().outputs[0]] = std::move(entry);
  return {};
}

Value with_sizes(const Site& site, const Value& x, Sizes sizes) {
  const auto is_open = [](const Size& size) { return !size.known(); };
  const auto is_inferred = [](const Size& size) { return size.known() == kAny; };
  const auto inferred = std::ranges::find_if(sizes, is_inferred);
  // The usual flattening. Beside an open length, what seems steady has to be checked in each run.
  if (inferred != sizes.end() && std::ranges::any_of(sizes, is_open) &&
      !site.build().has_open_length) {
    *inferred = 1;
    *inferred = steady_number(product_of(sizes_of(x)) / product_of(sizes)).value_or(kAny);
  }
  // One open size alone follows from the number of elements, and needs no other value's shape.
  if (std::ranges::count_if(sizes, is_open) == 1 && std::ranges::none_of(sizes, is_inferred))
    *std::ranges::find_if(sizes, is_open) = kAny;
  return reshape(x, sizes);
}

void refuse(std::string_view what) { fail<DataError>("{} is not supported", what); }

Value as_matrix(const Value& x, std::int64_t axis) {
  const int rank = x.shape().rank();
  if (axis < -rank || axis > rank) fail<ShapeError>("shape {} has no axis {}", x.shape(), axis);
  const auto first = static_cast<int>(axis < 0 ? axis + rank : axis);
  const Shape matrix{x.shape().slice(0, first).size(), x.shape().slice(first).size()};
  if (matrix[0] != kAny || matrix[1] != kAny) return reshape(x, matrix);
  return merge_axes(merge_axes(x, first, rank), 0, first);
}

Value without_axes(Value x, const Integers& axes) {
  int gone = 0;
  for (const std::int64_t axis : axes) x = squeeze(x, static_cast<int>(axis) - gone++);
  return x;
}

const OpImport* find_op(std::string_view op) {
  for (const std::span<const OpImport> table :
       {elementwise_ops(), movement_ops(), shape_ops(), picking_ops(), layer_ops(),
        normalization_ops(), reduction_ops(), resize_ops(), recurrent_ops(), table_ops()}) {
    if (const auto found = std::ranges::find(table, op, &OpImport::op); found != table.end())
      return &*found;
  }
  return nullptr;
}

}  // namespace covey::onnx
