#include "covey/scope.h"

#include <algorithm>

#include "base/fail.h"
#include "base/paths.h"
#include "base/wording.h"
#include "graph/graph_state.h"
#include "graph/ops/internal_ops.h"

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

Role role_of(const VariableOptions& options, bool is_frozen) {
  if (options.local) return Role::local;
  if (!options.trainable) return Role::state;
  return is_frozen ? Role::frozen : Role::trainable;
}

}  // namespace

Scope::Scope(std::shared_ptr<GraphState> graph) : graph_(std::move(graph)) {}

Scope Scope::operator/(std::string_view name) const {
  if (std::ranges::any_of(split(name, '/'), &std::string::empty)) {
    fail<ArgumentError>("\"{}\" cannot name a scope: no part of a path may be empty", name);
  }
  Scope inner = *this;
  inner.path_ = join_path(path_, name);
  return inner;
}

Scope Scope::unique(std::string_view type) const {
  const std::string stem = (*this / type).path_;
  int& in_graph = graph_->building().unnamed_layers[stem];
  const auto& counts = is_reusing() ? reuse_counts_ : counts_;
  const int number = counts ? (*counts)[stem]++ : in_graph;
  if (!is_reusing()) in_graph = std::max(in_graph, number + 1);
  return *this / fmt::format("{}_{}", type, number);
}

Scope Scope::reusing(bool reuse) const {
  Scope scope = *this;
  scope.reuse_counts_ = reuse ? std::make_shared<std::map<std::string, int>>() : nullptr;
  return scope;
}

Scope Scope::training(bool training) const {
  Scope scope = *this;
  scope.training_ = training;
  scope.training_flag_ = {};
  return scope;
}

Scope Scope::training(const Value& flag) const {
  if (graph_->edge(flag).type() != TensorType{DType::boolean, {}}) {
    fail<ShapeError>("a training flag must be a boolean scalar, but is {} {}", flag.dtype(),
                     flag.shape());
  }
  Scope scope = training();
  scope.training_flag_ = flag;
  return scope;
}

Value Scope::if_training(const Value& then, const Value& otherwise) const {
  if (!training_flag_.empty()) return branch(training_flag_, then, otherwise);
  return training_ ? then : otherwise;
}

Scope Scope::frozen() const { return frozen({""}); }

Scope Scope::frozen(const std::vector<std::string>& patterns) const {
  std::vector<detail::Pattern> all = frozen_ ? *frozen_ : std::vector<detail::Pattern>();
  for (const std::string& pattern : patterns) {
    all.push_back({path_, pattern});
    graph_->building().frozen.insert(all.back());
  }
  Scope scope = *this;
  scope.frozen_ = std::make_shared<const std::vector<detail::Pattern>>(std::move(all));
  return scope;
}

bool Scope::is_frozen() const { return freezes(path_); }

bool Scope::freezes(std::string_view path) const {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (adaptation_ && adaptation_->is_trained && (name == kLoraDown || name == kLoraUp))
    return false;
  return frozen_ &&
         std::ranges::any_of(*frozen_, [&](const auto& each) { return each.matches(path); });
}

Value Scope::field(std::string_view name) const {
  if (!fields_ || fields_->empty()) {
    fail<ArgumentError>(
        R"(there is no field "{}": only a trial's model has any, if its data has more than "x" and "y")",
        name);
  }
  const auto found = fields_->find(std::string(name));
  if (found == fields_->end())
    fail<ArgumentError>("there is no field \"{}\"; {}", name, suggest(name, keys_of(*fields_)));
  return found->second;
}

Graph Scope::graph() const { return Graph(graph_); }

Variable Scope::variable(std::string_view name, const Shape& shape, const Initializer& initializer,
                         const VariableOptions& options) const {
  const Scope own = *this / name;
  const Node* taken = graph_->find_variable(own.path_);
  if (is_reusing() || (taken != nullptr && taken->id < earlier_nodes_)) {
    const Node& existing = existing_variable(*graph_, own.path_, shape);
    return graph_->variable(existing, existing.role == Role::trainable && own.is_frozen());
  }
  if (taken != nullptr) {
    fail<ArgumentError>(
        "{} already exists with shape {}; pass scope.reusing() to share it, or choose another name",
        own.path_, taken->outputs[0].shape);
  }
  const Edge initial = at_place(own.path_, [&] {
    if (!shape.is_known()) fail<ShapeError>("a variable needs every size, but has shape {}", shape);
    if (!initializer) fail<ArgumentError>("a variable needs an initializer");
    const NodeLabel label(*graph_, own.path_);
    const bool is_given = given_ && given_->contains(own.path_);
    const Edge edge = graph_->edge(is_given ? graph_->shared_constant(given_->at(own.path_))
                                            : initializer(own, shape));
    if (edge.type().shape != shape && is_given) {
      fail<ShapeError>("it has shape {} for this input, but was trained with {}", shape,
                       edge.type().shape);
    }
    if (edge.type().shape != shape) {
      fail<ShapeError>("its initializer gives shape {}, not {}", edge.type().shape, shape);
    }
    if (graph_->find_variable(own.path_) != nullptr)
      fail<ArgumentError>("its initializer declares it again");
    return edge;
  });
  return graph_->variable(graph_->add({.op = Op::variable,
                                       .outputs = {initial.type()},
                                       .label = own.path_,
                                       .initial = initial,
                                       .role = role_of(options, own.is_frozen())}));
}

}  // namespace covey
