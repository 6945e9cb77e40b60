#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>

#include "graph/graph_state.h"

namespace covey {

/// Values that are computed as some others are, but with parts replaced. The nodes that this
/// changes are added to the graph anew, with their shard rules.
class Rewriting {
 public:
  /// `replace` is asked about each node that `roots` depend on, with its inputs rewritten already,
  /// and may give what stands for its output.
  using Replace = std::function<std::optional<Edge>(const Node& node)>;
  Rewriting(GraphState& graph, std::span<const Edge> roots, const Replace& replace);

  Edge operator()(Edge edge) const;
  Value operator()(const Value& value) const {
    return GraphState::of(value).value((*this)(edge_of(value)));
  }

 private:
  std::map<Edge, Edge> changed_;
};

}  // namespace covey
