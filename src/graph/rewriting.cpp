#include "graph/rewriting.h"

#include <set>
#include <utility>
#include <vector>

namespace covey {

Rewriting::Rewriting(GraphState& graph, std::span<const Edge> roots, const Replace& replace) {
  std::set<const Node*> seen;
  std::map<std::size_t, std::vector<std::pair<Edge, ShardRule>>> rules_by_number;
  std::vector<Edge> left(roots.begin(), roots.end());
  const auto replace_by_copy = [&](const Node* original, const Node& copy) {
    for (int output = 0; output < std::ssize(copy.outputs); ++output) {
      changed_[{original, output}] = {&copy, output};
      const std::optional<ShardRule> rule = graph.shard_rule_of({original, output});
      if (!rule) continue;
      rules_by_number[rule->number].emplace_back(Edge{&copy, output}, *rule);
      // What the rule refers to is rewritten in the next round.
      if (rule->other.node != nullptr) left.push_back(rule->other);
    }
  };
  while (!left.empty()) {
    for (const Node* original : ancestors(std::exchange(left, {}))) {
      if (!seen.insert(original).second) continue;
      Node node = *original;
      for (Edge& input : node.inputs) input = (*this)(input);
      if (const std::optional<Edge> replacement = replace(node)) {
        changed_[{original}] = *replacement;
      } else if (node.inputs != original->inputs) {
        replace_by_copy(original, graph.add(std::move(node)));
      }
    }
  }
  for (const auto& [number, rules] : rules_by_number) {
    for (const auto& [edge, rule] : rules)
      graph.note_shard_rule(edge, {rule.kind, (*this)(rule.other)});
  }
}

Edge Rewriting::operator()(Edge edge) const {
  const auto found = changed_.find(edge);
  return found == changed_.end() ? edge : found->second;
}

}  // namespace covey
