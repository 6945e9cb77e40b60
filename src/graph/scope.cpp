#include "covey/scope.h"

#include <algorithm>

#include "base/fail.h"
#include "base/wording.h"
#include "graph/graph_state.h"

namespace covey {
namespace {

const Node& existing_variable(const GraphState& graph, const std::string& name,
                              const Shape& shape) {
  const Node* found = graph.find_variable(name);
  if (found == nullptr) {
    std::vector<std::string> names;
    for (const Node* variable : graph.variables()) names.push_back(variable->label);
    fail<ArgumentError>(
        "{} does not exist, so scope.reusing() cannot share it; {}", name,
        names.empty() ? "build it once without reusing() first" : suggest(name, names));
  }
  if (found->outputs[0].shape != shape) {
    fail<ShapeError>("{} exists with shape {}, so it cannot be reused with shape {}", name,
                     found->outputs[0].shape, shape);
  }
  return *found;
}

}  // namespace

Scope::Scope(std::shared_ptr<GraphState> graph) : graph_(std::move(graph)) {}

Scope Scope::operator/(std::string_view name) const {
  if (std::ranges::any_of(split(name, '/'), &std::string::empty)) {
    fail<ArgumentError>("\"{}\" cannot name a scope: no part of a path may be empty", name);
  }
  Scope inner = *this;
  inner.path_ = path_.empty() ? std::string(name) : fmt::format("{}/{}", path_, name);
  return inner;
}

Scope Scope::unique(std::string_view kind) const {
  auto& counts = is_reusing() ? *reuse_counts_ : graph_->building().unnamed_layers;
  return *this / fmt::format("{}_{}", kind, counts[(*this / kind).path_]++);
}

Scope Scope::reusing(bool reuse) const {
  Scope scope = *this;
  scope.reuse_counts_ = reuse ? std::make_shared<std::map<std::string, int>>() : nullptr;
  return scope;
}

Scope Scope::training(bool training) const {
  Scope scope = *this;
  scope.training_ = training;
  return scope;
}

Graph Scope::graph() const { return Graph(graph_); }

Variable Scope::variable(std::string_view name, const Shape& shape, const Initializer& initializer,
                         const VariableOptions& options) const {
  const Scope own = *this / name;
  if (is_reusing()) return graph_->variable(existing_variable(*graph_, own.path_, shape));
  if (const Node* taken = graph_->find_variable(own.path_)) {
    fail<ArgumentError>(
        "{} already exists with shape {}; pass scope.reusing() to share it, or choose another name",
        own.path_, taken->outputs[0].shape);
  }
  const Edge initial = at_place(own.path_, [&] {
    if (!shape.is_known()) fail<ShapeError>("a variable needs every size, but has shape {}", shape);
    if (!initializer) fail<ArgumentError>("a variable needs an initializer");
    const NodeLabel label(*graph_, own.path_);
    const Edge edge = graph_->edge(initializer(own, shape));
    if (edge.type().shape != shape) {
      fail<ShapeError>("its initializer gives shape {}, not {}", edge.type().shape, shape);
    }
    return edge;
  });
  return graph_->variable(graph_->add({.op = Op::variable,
                                       .outputs = {initial.type()},
                                       .label = own.path_,
                                       .initial = initial,
                                       .trainable = options.trainable}));
}

std::vector<Variable> Scope::variables() const {
  const std::string prefix = path_.empty() ? "" : path_ + "/";
  std::vector<Variable> found;
  for (const Node* node : graph_->variables()) {
    if (node->label.starts_with(prefix) || node->label == path_) {
      found.push_back(graph_->variable(*node));
    }
  }
  return found;
}

std::vector<Variable> Scope::parameters() const {
  std::vector<Variable> found = variables();
  std::erase_if(found, [](const Variable& variable) { return !variable.trainable(); });
  return found;
}

}  // namespace covey
