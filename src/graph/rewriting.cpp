#include "graph/rewriting.h"

namespace covey {

Rewriting::Rewriting(GraphState& graph, std::span<const Edge> roots, const Replace& replace) {
  for (const Node* original : ancestors(roots)) {
    Node node = *original;
    for (Edge& input : node.inputs) input = (*this)(input);
    if (const std::optional<Edge> replacement = replace(node)) {
      changed_[{original}] = *replacement;
    } else if (node.inputs != original->inputs) {
      const Node& copy = graph.add(std::move(node));
      for (int output = 0; output < std::ssize(copy.outputs); ++output)
        changed_[{original, output}] = {&copy, output};
    }
  }
}

Edge Rewriting::operator()(Edge edge) const {
  const auto found = changed_.find(edge);
  return found == changed_.end() ? edge : found->second;
}

}  // namespace covey
