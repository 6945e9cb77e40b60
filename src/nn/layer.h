#pragma once

#include <string>
#include <string_view>

#include "base/fail.h"
#include "base/names.h"
#include "covey/nn/layers.h"
#include "graph/graph_state.h"

namespace covey::nn {

inline constexpr Names<Activation, 9> kActivations = {{{"none", Activation::none},
                                                       {"relu", Activation::relu},
                                                       {"leaky_relu", Activation::leaky_relu},
                                                       {"elu", Activation::elu},
                                                       {"gelu", Activation::gelu},
                                                       {"silu", Activation::silu},
                                                       {"sigmoid", Activation::sigmoid},
                                                       {"tanh", Activation::tanh},
                                                       {"softplus", Activation::softplus}}};

inline constexpr Names<Padding, 2> kPaddings = {
    {{"same", Padding::same()}, {"valid", Padding::valid()}}};

Value activate(const Value& x, Activation activation);

/// Returns `build()`, with its nodes labelled, its errors prefixed and its output recorded under
/// the scope's path.
template <class Build>
Value layer(const Scope& scope, std::string_view kind, const Build& build) {
  GraphState& graph = scope.graph().state();
  const NodeLabel label(graph, scope.path());
  Value output = at_place(scope.path().empty() ? kind : scope.path(), build);
  graph.building().layers.push_back({scope.path(), std::string(kind), graph.edge(output)});
  return output;
}

}  // namespace covey::nn
