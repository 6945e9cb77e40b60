// Finding a scope's variables and layer outputs by path or pattern.

#include <algorithm>

#include "base/fail.h"
#include "base/paths.h"
#include "graph/graph_state.h"

namespace covey {
namespace {

using detail::LayerRecord;

/// Those of `items`, which are all within `scope`, whose `path_of` passes `is_wanted`.
template <class Item, class PathOf, class Predicate>
std::vector<Item> pick(std::vector<Item> items, const PathOf& path_of, const Predicate& is_wanted,
                       std::string_view kind, const Scope& scope, std::string_view pattern) {
  std::vector<Item> found;
  std::vector<std::string> names;
  for (Item& item : items) {
    names.emplace_back(*path_within(scope.path(), std::invoke(path_of, item)));
    if (is_wanted(pattern, names.back())) found.push_back(std::move(item));
  }
  if (found.empty()) fail_to_match(kind, scope.path(), pattern, names);
  return found;
}

template <class Predicate>
std::vector<Value> pick_outputs(const Scope& scope, int earlier_nodes, std::string_view pattern,
                                const Predicate& is_wanted) {
  GraphState& graph = scope.graph().state();
  std::vector<LayerRecord> layers = graph.building().layers;
  std::erase_if(layers, [&](const LayerRecord& layer) {
    return !path_within(scope.path(), layer.path) || layer.output.node->id < earlier_nodes;
  });
  std::vector<Value> outputs;
  for (const auto& layer : pick(layers, &LayerRecord::path, is_wanted, "layer", scope, pattern)) {
    if (scope.is_training() ? layer.for_training : layer.for_inference)
      outputs.push_back(graph.value(layer.output));
  }
  if (outputs.empty()) {
    fail<ArgumentError>("{} was built only for {}; ask scope.training({}) for its output",
                        join_path(scope.path(), pattern),
                        scope.is_training() ? "inference" : "training",
                        scope.is_training() ? "false" : "");
  }
  return outputs;
}

}  // namespace

std::vector<Variable> Scope::variables() const {
  std::vector<Variable> found;
  for (const Node* node : graph_->variables()) {
    if (node->role != Role::table && path_within(path_, node->label))
      found.push_back(graph_->variable(*node));
  }
  if (!found.empty() || path_.empty()) return found;
  std::vector<std::string> known;
  for (const LayerRecord& layer : graph_->building().layers) {
    if (path_within(path_, layer.path)) return found;
    known.push_back(layer.path);
  }
  for (const Node* node : graph_->variables()) known.push_back(node->label);
  fail_to_match("layer or variable", "", path_, known);
}

std::vector<Variable> Scope::variables(std::string_view pattern) const {
  return pick(variables(), &Variable::name, path_matches, "variable", *this, pattern);
}

std::vector<Variable> Scope::parameters() const {
  std::vector<Variable> found = variables();
  std::erase_if(found,
                [&](const Variable& each) { return !each.trainable() || freezes(each.name()); });
  return found;
}

std::vector<Variable> Scope::parameters(std::string_view pattern) const {
  return pick(parameters(), &Variable::name, path_matches, "trainable variable", *this, pattern);
}

std::vector<Value> Scope::outputs(std::string_view pattern) const {
  return pick_outputs(*this, earlier_nodes_, pattern, path_matches);
}

Value Scope::output(std::string_view path) const {
  const std::vector<Value> found = pick_outputs(*this, earlier_nodes_, path, std::equal_to());
  if (found.size() > 1) {
    fail<ArgumentError>("{} was built {} times, so it has no one output; outputs() gives each",
                        join_path(path_, path), found.size());
  }
  return found.front();
}

}  // namespace covey
