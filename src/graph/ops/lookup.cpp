// Lookup tables. One is its keys in rising order, and its values in the same order with a last row
// for the keys that it lacks.

#include "graph/ops/lookup.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <variant>

#include "base/fail.h"
#include "covey/lookup_table.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

TensorTypes sort_keys_type(std::span<const TensorType> inputs, const Attributes&) {
  require_shape("the keys", inputs[0].shape, {kAny});
  return {{shared_dtype(inputs, {DType::i32}), inputs[0].shape}};
}

/// The place of each of input 1 in input 0. If it has none: the end, or if "strict", an error.
TensorTypes find_keys_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  attributes.flag("strict");
  require_shape("the keys", inputs[0].shape, {kAny});
  return {{shared_dtype(inputs, {DType::i32}), inputs[1].shape}};
}

constexpr auto kLookupOps = std::array{
    OpDefinition{Op::sort_keys, "sort_keys", 1, sort_keys_type},
    OpDefinition{Op::find_keys, "find_keys", 2, find_keys_type},
};

void check_shapes(const Shape& keys, const Shape& values) {
  if (keys.rank() != 1 || values.rank() == 0 || !values.is_known() || keys[0] != values[0]) {
    fail<ShapeError>(
        "a lookup table takes keys [n] and values [n, ...] of known sizes, not {} and {}", keys,
        values);
  }
}

Tensor fallback_of(const LookupTableOptions& options, DType dtype) {
  return at_place("fallback",
                  [&] { return Tensor::scalar(options.fallback.value_or(0)).to(dtype); });
}

/// The rows of `tensor` in `order`, and room for `extra` more.
Tensor reordered(const Tensor& tensor, std::span<const std::int32_t> order, std::int64_t extra) {
  Tensor result(tensor.dtype(), tensor.shape().with(0, std::ssize(order) + extra));
  const std::size_t bytes = tensor.shape().slice(1).size() * size_of(tensor.dtype());
  for (std::size_t row = 0; row < order.size(); ++row)
    std::copy_n(tensor.bytes() + order[row] * bytes, bytes, result.mutable_bytes() + row * bytes);
  return result;
}

/// A constant that shares a tensor's memory, or the value itself.
Value in_graph(GraphState& graph, const std::variant<Tensor, Value>& part) {
  if (const auto* value = std::get_if<Value>(&part)) return *value;
  const auto& tensor = std::get<Tensor>(part);
  return graph.value({&graph.add(
      {.op = Op::constant, .outputs = {{tensor.dtype(), tensor.shape()}}, .constant = tensor})});
}

/// No scope's path starts with "/", so the name cannot clash with one.
Value filled_once(const Value& contents, std::string_view name) {
  GraphState& graph = GraphState::of(contents);
  const Edge initial = graph.edge(contents);
  return graph.value(
      {&graph.add({.op = Op::variable,
                   .outputs = {initial.type()},
                   .label = fmt::format("/lookup_table_{}/{}", initial.node->id, name),
                   .initial = initial,
                   .role = Role::table})});
}

}  // namespace

std::span<const OpDefinition> lookup_ops() { return kLookupOps; }

void sort_keys(std::span<const std::int32_t> keys, std::span<std::int32_t> order) {
  const auto key_at = [&](std::int32_t position) { return keys[position]; };
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, key_at);
  if (const auto twice = std::ranges::adjacent_find(order, {}, key_at); twice != order.end())
    fail<DataError>("a lookup table has the key {} twice", key_at(*twice));
}

struct LookupTable::Contents {
  std::variant<Tensor, Value> keys;
  std::variant<Tensor, Value> values;
  bool is_strict;
};

LookupTable::LookupTable(const Tensor& keys, const Tensor& values,
                         const LookupTableOptions& options) {
  check_shapes(keys.shape(), values.shape());
  const Tensor integers = at_place("a lookup table's keys", [&] { return keys.to(DType::i32); });
  std::vector<std::int32_t> order(keys.size());
  sort_keys(integers.values<std::int32_t>(), order);
  const Tensor rows = reordered(values.to(graph_dtype(values.dtype())), order, 1);
  const Tensor fallback = fallback_of(options, rows.dtype());
  Tensor last = rows.rows(keys.size(), 1);
  for (std::size_t byte = 0; byte < last.byte_size(); byte += fallback.byte_size())
    std::copy_n(fallback.bytes(), fallback.byte_size(), last.mutable_bytes() + byte);
  contents_ =
      std::make_shared<Contents>(Contents{reordered(integers, order, 0), rows, !options.fallback});
}

LookupTable::LookupTable(const Value& keys, const Value& values,
                         const LookupTableOptions& options) {
  check_shapes(keys.shape(), values.shape());
  const Value order = add_op(Op::sort_keys, {keys});
  const Value last = broadcast_to(keys.graph().constant(fallback_of(options, values.dtype())),
                                  values.shape().with(0, 1));
  contents_ = std::make_shared<Contents>(
      Contents{filled_once(gather(keys, order), "keys"),
               filled_once(concat({gather(values, order), last}, 0), "values"), !options.fallback});
}

std::int64_t LookupTable::size() const {
  return std::visit([](const auto& keys) { return keys.shape()[0]; }, contents_->keys);
}

Value LookupTable::lookup(const Value& keys) const {
  GraphState& graph = GraphState::of(keys);
  const Value rows = add_op(Op::find_keys, {in_graph(graph, contents_->keys), keys},
                            {{"strict", {contents_->is_strict}}});
  return gather(in_graph(graph, contents_->values), rows);
}

}  // namespace covey
