#include "nn/row_gradient.h"

#include <algorithm>

#include "covey/array_ops.h"
#include "graph/graph_state.h"
#include "graph/ops/internal_ops.h"

namespace covey::nn {
namespace {

struct LookedUp {
  Value ids;
  Value gradient;
};

/// The lookups whose gradients add up to `value`; none if it has another part.
std::vector<LookedUp> lookups_in(const Value& value) {
  const Node& node = *edge_of(value).node;
  const auto input = [&](std::size_t i) { return GraphState::of(value).value(node.inputs[i]); };
  if (node.op == Op::gather_gradient && node.attributes.integer("axis") == 0)
    return {{input(1), input(0)}};
  if (node.op == Op::same_shape) return lookups_in(input(0));
  if (node.op != Op::add && node.op != Op::branch) return {};

  std::vector<LookedUp> first = lookups_in(input(node.inputs.size() - 2));
  const std::vector<LookedUp> second = lookups_in(input(node.inputs.size() - 1));
  if (first.empty() || second.empty()) return {};
  if (node.op == Op::add) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }
  const auto ids_of = [](const LookedUp& lookup) { return edge_of(lookup.ids); };
  if (!std::ranges::equal(first, second, {}, ids_of, ids_of)) return {};
  for (std::size_t i = 0; i < first.size(); ++i)
    first[i].gradient = branch(input(0), first[i].gradient, second[i].gradient);
  return first;
}

}  // namespace

std::optional<RowGradient> row_gradient_of(const Value& gradient) {
  std::vector<Value> all_ids;
  std::vector<Value> all_rows;
  for (const auto& [ids, rows] : lookups_in(gradient)) {
    all_ids.push_back(reshape(ids, Shape{kAny}));
    all_rows.push_back(reshape(rows, gradient.shape().with(0, kAny)));
  }
  if (all_ids.empty()) return std::nullopt;
  const auto joined = [](const std::vector<Value>& parts) {
    return parts.size() == 1 ? parts[0] : concat(parts, 0);
  };
  const Value ids = across_shards(joined(all_ids), ShardRule::Kind::joined);
  const Value rows = joined(all_rows);
  // Equal ids find the same one among the sorted.
  const Value places = add_op(Op::find_keys, {sort(ids), ids}, {{"strict", {0}}});
  // Shards exchange the whole gradient, from which the same rows are then taken.
  const Value of_whole = gather_in_range(gradient, ids, 0);
  const Value stand_in =
      put_rows(broadcast_like(gradient.graph().constant(0), of_whole), places, of_whole);
  const Value sums =
      add_op(Op::gather_gradient, {rows, places, rows}, {{"axis", {0}}, {"in_range", {1}}});
  return RowGradient{ids, across_shards(sums, ShardRule::Kind::stand_in, stand_in), places};
}

}  // namespace covey::nn
