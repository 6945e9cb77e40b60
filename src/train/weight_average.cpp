#include "train/weight_average.h"

#include <algorithm>
#include <cmath>

#include "base/paths.h"
#include "base/portable_math.h"
#include "covey/ops.h"
#include "graph/rewriting.h"

namespace covey {

void average_weights(TrialGraph& trial, const Scope& optimizer, double decay,
                     const Value& ends_step) {
  GraphState& graph = optimizer.graph().state();
  const NodeLabel label(graph, optimizer.path());
  std::vector<Edge> roots = {edge_of(trial.training.loss)};
  for (const auto& [name, metric] : trial.training.metrics)
    std::ranges::transform(metric.values, std::back_inserter(roots), edge_of);
  std::map<std::string, Variable> copies;
  for (const auto& [variable, value] : trial.update.assignments) {
    roots.push_back(edge_of(value));
    if (path_within(optimizer.path(), variable.name())) continue;
    const auto same = [first = variable](const Scope&, const Shape&) { return Value(first); };
    const Variable copy = (optimizer / variable.name())
                              .variable("latest", variable.shape(), same, {.trainable = false});
    copies[variable.name()] = copy;
    trial.latest_weights[edge_of(variable).node] = edge_of(copy).node;
  }

  const Rewriting on_copies(graph, roots, [&](const Node& node) -> std::optional<Edge> {
    if (node.op != Op::variable || !copies.contains(node.label)) return std::nullopt;
    return edge_of(copies.at(node.label));
  });
  trial.training.loss = on_copies(trial.training.loss);
  for (auto& [name, metric] : trial.training.metrics) {
    for (Value& value : metric.values) value = on_copies(value);
  }

  // As in Adam, the first steps count for more, so that the initial weights have no part in it.
  const Value steps =
      cast(graph.variable(*graph.find_variable(optimizer.path() + "/step")), DType::f32) + 1;
  const Value rate = select(equal(steps, 1), 1, (decay - 1) / expm1(steps * portable::log(decay)));
  std::vector<Assignment> assignments;
  for (const auto& [variable, value] : trial.update.assignments) {
    const bool is_averaged = copies.contains(variable.name());
    const Value latest = on_copies(value);
    assignments.push_back({is_averaged ? copies.at(variable.name()) : variable, latest});
    if (!is_averaged) continue;
    const Value moved = variable + rate * (latest - variable);
    assignments.push_back(
        {variable, ends_step.empty() ? moved : select(ends_step, moved, variable)});
  }
  trial.update.assignments = std::move(assignments);
}

}  // namespace covey
