#include <algorithm>

#include "base/fail.h"
#include "covey/nn/layers.h"
#include "graph/graph_state.h"

namespace covey::nn {

Value layer(const Scope& scope, std::string_view type, const std::function<Value()>& build) {
  if (!build) fail<ArgumentError>("a layer needs a function that builds it");
  GraphState& graph = scope.graph().state();
  auto& layers = graph.building().layers;
  const std::ptrdiff_t earlier = std::ssize(layers);
  const NodeLabel label(graph, scope.path());
  const Edge output =
      at_place(scope.path().empty() ? type : scope.path(), [&] { return graph.edge(build()); });
  // A layer that wraps another under the same path stands for both.
  layers.erase(std::remove_if(layers.begin() + earlier, layers.end(),
                              [&](const auto& inner) { return inner.path == scope.path(); }),
               layers.end());
  layers.push_back({.path = scope.path(),
                    .kind = std::string(type),
                    .output = output,
                    .for_training = scope.is_training(),
                    .for_inference = !scope.is_training() || graph.flag_of(scope).node != nullptr});
  return graph.value(output);
}

}  // namespace covey::nn
