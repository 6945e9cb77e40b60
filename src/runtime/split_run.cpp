#include "runtime/split_run.h"

#include <algorithm>

#include "base/fail.h"

namespace covey {
namespace {

std::set<const Node*> nodes_of_batch(const Signature& whole) {
  std::set<const Node*> found;
  for (const Signature::Input& input : whole.inputs) {
    if (is_of_batch(input)) found.insert(input.node);
  }
  std::vector<Edge> roots = whole.outputs;
  for (const auto& [variable, value] : whole.assignments) roots.push_back(value);
  for (const Node* node : ancestors(roots)) {
    if (std::ranges::any_of(node->inputs, [&](Edge input) { return found.contains(input.node); }))
      found.insert(node);
  }
  return found;
}

/// The last values with a rule on each way from the batch to a new value. It adds any stand-ins.
std::vector<std::pair<Edge, ShardRule>> find_handed(const GraphState& graph,
                                                    const std::set<const Node*>& of_batch,
                                                    Signature& update) {
  std::vector<std::pair<Edge, ShardRule>> found;
  std::set<Edge> seen;
  // What stands in is no ancestor of the new values, so `of_batch` may lack it.
  std::set<const Node*> unknown;
  for (const auto& [variable, value] : update.assignments) {
    for (std::vector<Edge> left = {value}; !left.empty();) {
      const Edge edge = left.back();
      left.pop_back();
      if (!seen.insert(edge).second ||
          (!of_batch.contains(edge.node) && !unknown.contains(edge.node)))
        continue;
      const std::optional<ShardRule> rule = graph.shard_rule_of(edge);
      if (rule && rule->kind == ShardRule::Kind::stand_in) {
        left.push_back(update.stand_ins[edge.node] = rule->other);
        std::ranges::copy_if(ancestors({&rule->other, 1}), std::inserter(unknown, unknown.end()),
                             [](const Node* node) { return !node->inputs.empty(); });
      } else if (rule && rule->kind == ShardRule::Kind::mixed) {
        fail<ArgumentError>(
            "the loss adds a mean that is weighted, by classes or lengths, to one with another "
            "divisor, so its shards would not add up to the whole batch; weigh each sample's loss "
            "and take one plain mean, or use one shard");
      } else if (rule) {
        found.emplace_back(edge, *rule);
      } else if (edge.node->inputs.empty()) {
        fail<ArgumentError>(
            "the new value of {} depends on the input \"{}\" other than through gradients or batch "
            "norm, so shards cannot share this run",
            variable->label, edge.node->label);
      } else {
        left.insert(left.end(), edge.node->inputs.begin(), edge.node->inputs.end());
      }
    }
  }
  return found;
}

}  // namespace

SplitRun::SplitRun(const GraphState& graph, const Signature& whole)
    : update{.assignments = whole.assignments} {
  const auto handed = [&](Edge edge, const ShardRule& rule) {
    if (rule.kind != ShardRule::Kind::mean || rule.other.node == nullptr)
      return Handed{edge, rule.kind};
    if (std::ranges::count(weights, rule.other) == 0) weights.push_back(rule.other);
    return Handed{edge, rule.kind,
                  static_cast<int>(std::ranges::find(weights, rule.other) - weights.begin())};
  };
  const std::set<const Node*> of_batch = nodes_of_batch(whole);
  auto found = find_handed(graph, of_batch, update);
  std::ranges::stable_sort(found, {}, [](const auto& each) { return each.second.number; });
  for (const auto& [edge, rule] : found)
    (rule.kind == ShardRule::Kind::mean ? means : others).push_back(handed(edge, rule));
  for (const Edge output : whole.outputs) {
    const Shape& shape = output.type().shape;
    ShardRule usual{output.type().dtype == DType::f32 ? ShardRule::Kind::mean
                                                      : ShardRule::Kind::sum};
    if (shape.rank() > 0 && shape[0] == kAny) usual.kind = ShardRule::Kind::joined;
    outputs.push_back(
        of_batch.contains(output.node)
            ? std::optional(handed(output, graph.shard_rule_of(output).value_or(usual)))
            : std::nullopt);
  }

  of_shard.outputs = weights;
  for (const auto* list : {&means, &others}) {
    for (const Handed& each : *list) of_shard.outputs.push_back(each.edge);
  }
  of_shard.outputs.insert(of_shard.outputs.end(), whole.outputs.begin(), whole.outputs.end());
}

}  // namespace covey
