#include "graph/graph_state.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/fail.h"
#include "base/paths.h"
#include "graph/ops/custom.h"

namespace covey {
namespace detail {

bool Pattern::matches(std::string_view path) const {
  const std::optional<std::string_view> rest = path_within(scope, path);
  return rest && path_matches(text, *rest);
}

GraphState& GraphState::of(const Value& value) {
  if (value.empty()) fail<ArgumentError>("an empty Value was given where one of a graph is needed");
  return *value.graph_;
}

Edge GraphState::edge(const Value& value) const {
  if (&of(value) != this) {
    fail<ArgumentError>("a value of shape {} belongs to another graph; graphs share nothing",
                        value.shape());
  }
  return {value.node_, value.output_};
}

Value GraphState::value(Edge edge) {
  Value value;
  value.graph_ = shared_from_this();
  value.node_ = edge.node;
  value.output_ = edge.output;
  return value;
}

Variable GraphState::variable(const Node& node, bool frozen) {
  return Variable(frozen ? add_op(Op::stop_gradient, {value({&node})}) : value({&node}));
}

const Node& GraphState::node_of(const Variable& variable) const {
  const Node& node = *edge(variable).node;
  return node.op == Op::variable ? node : *node.inputs[0].node;
}

const Node& GraphState::add(Node node) {
  const std::scoped_lock lock(mutex_);
  node.id = static_cast<int>(nodes_.size());
  const Node& added = nodes_.emplace_back(std::move(node));
  if (added.op == Op::variable) {
    variables_by_name_[added.label] = &added;
    variables_.push_back(&added);
  }
  return added;
}

Value GraphState::add_input(std::string name, const TensorType& type) {
  return value({&add({.op = Op::input, .outputs = {type}, .label = std::move(name)})});
}

Scope GraphState::continuing_scope() {
  Scope root(shared_from_this());
  root.counts_ = std::make_shared<std::map<std::string, int>>();
  const std::scoped_lock lock(mutex_);
  root.earlier_nodes_ = static_cast<int>(nodes_.size());
  return root;
}

Value GraphState::shared_constant(const Tensor& tensor) {
  return value({&add(
      {.op = Op::constant, .outputs = {{tensor.dtype(), tensor.shape()}}, .constant = tensor})});
}

Scope GraphState::starting_from(Scope scope, const NamedTensors& tensors) {
  NamedTensors by_path;
  for (const auto& [name, tensor] : tensors) by_path[join_path(scope.path_, name)] = tensor;
  scope.given_ = std::make_shared<const NamedTensors>(std::move(by_path));
  return scope;
}

Scope GraphState::with_fields(Scope scope, NamedValues fields) {
  scope.fields_ = std::make_shared<const NamedValues>(std::move(fields));
  return scope;
}

Scope GraphState::with_adaptation(Scope scope, Adaptation adaptation) {
  scope.adaptation_ = std::make_shared<const Adaptation>(std::move(adaptation));
  return scope;
}

Scope GraphState::moved_to(Scope scope, std::string path) {
  scope.path_ = std::move(path);
  return scope;
}

Edge GraphState::flag_of(const Scope& scope) const {
  return scope.training_flag_.empty() ? Edge() : edge(scope.training_flag_);
}

void GraphState::note_shard_rule(Edge edge, ShardRule rule) {
  const std::scoped_lock lock(mutex_);
  rule.number = shard_rules_.size();
  shard_rules_[edge] = rule;
}

std::optional<ShardRule> GraphState::shard_rule_of(Edge edge) const {
  const std::scoped_lock lock(mutex_);
  const auto found = shard_rules_.find(edge);
  return found == shard_rules_.end() ? std::nullopt : std::optional(found->second);
}

const Node* GraphState::find_variable(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = variables_by_name_.find(name);
  return found == variables_by_name_.end() ? nullptr : found->second;
}

std::vector<const Node*> GraphState::variables(std::size_t first) const {
  const std::scoped_lock lock(mutex_);
  return {variables_.begin() + static_cast<std::ptrdiff_t>(first), variables_.end()};
}

}  // namespace detail

TensorTypes infer_types(const Node& node, std::span<const TensorType> inputs) {
  return node.op == Op::custom ? custom_type(node.custom.value(), inputs)
                               : infer_types(node.op, inputs, node.attributes);
}

std::string name_of_op(Op op, const std::optional<CustomOp>& custom) {
  return custom ? custom->name() : std::string(definition_of(op).name);
}

std::vector<Value> add_node(Op op, const std::vector<Value>& inputs, Attributes attributes,
                            std::optional<CustomOp> custom) {
  Node node{.op = op, .attributes = std::move(attributes), .custom = std::move(custom)};
  TensorTypes types;
  at_place(name_of_op(op, node.custom), [&] {
    for (const Value& input : inputs) {
      node.inputs.push_back(GraphState::of(inputs.front()).edge(input));
      types.push_back(node.inputs.back().type());
    }
  });
  node.outputs = infer_types(node, types);

  GraphState& graph = GraphState::of(inputs.front());
  node.label = graph.building().layer_path;
  const Node& added = graph.add(std::move(node));
  std::vector<Value> outputs(added.outputs.size());
  for (int i = 0; i < std::ssize(outputs); ++i) outputs[i] = graph.value({&added, i});
  return outputs;
}

Value add_op(Op op, const std::vector<Value>& inputs, Attributes attributes) {
  return add_node(op, inputs, std::move(attributes)).front();
}

std::vector<const Node*> ancestors(std::span<const Edge> roots) {
  std::vector<const Node*> found;
  std::unordered_set<const Node*> seen;
  const auto visit = [&](std::span<const Edge> edges) {
    for (const Edge& edge : edges) {
      if (seen.insert(edge.node).second) found.push_back(edge.node);
    }
  };
  visit(roots);
  for (std::size_t next = 0; next < found.size();) visit(found[next++]->inputs);
  std::ranges::sort(found, {}, &Node::id);
  return found;
}

std::vector<const Node*> ancestors_by_shape(std::span<const Edge> roots) {
  std::vector<const Node*> order;
  std::set<const Node*> seen;
  // Nodes that are on their way, each with how many of its inputs have been taken.
  std::vector<std::pair<const Node*, std::size_t>> path;
  for (const Edge root : roots) {
    if (seen.insert(root.node).second) path.emplace_back(root.node, 0);
    while (!path.empty()) {
      auto& [node, taken] = path.back();
      if (taken == node->inputs.size()) {
        order.push_back(node);
        path.pop_back();
      } else if (const Node* input = node->inputs[taken++].node; seen.insert(input).second) {
        path.emplace_back(input, 0);
      }
    }
  }
  return order;
}

ShardRule shard_rule_of_loss(const GraphState& graph, Edge loss) {
  if (const std::optional<ShardRule> own = graph.shard_rule_of(loss))
    return own->kind == ShardRule::Kind::mean || own->kind == ShardRule::Kind::mixed ? *own
                                                                                     : ShardRule();
  // An empty edge stands for the number of rows.
  std::set<Edge> divisors;
  std::set<Edge> seen;
  for (std::vector<Edge> left = {loss}; !left.empty();) {
    const Edge edge = left.back();
    left.pop_back();
    if (!seen.insert(edge).second) continue;
    const Node& node = *edge.node;
    const std::optional<ShardRule> rule = graph.shard_rule_of(edge);
    if (rule && rule->kind == ShardRule::Kind::mean && rule->other.node != nullptr) {
      divisors.insert(rule->other.node->op == Op::element_count ? Edge() : rule->other);
    } else if (node.op == Op::input && node.outputs[0].shape.rank() > 0) {
      divisors.insert(Edge());
    } else {
      const auto count = std::min<std::ptrdiff_t>(std::ssize(node.inputs),
                                                  definition_of(node.op).data_input_count);
      left.insert(left.end(), node.inputs.begin(), node.inputs.begin() + count);
    }
  }
  if (divisors.size() > 1) return {ShardRule::Kind::mixed};
  return {.other = divisors.empty() ? Edge() : *divisors.begin()};
}

Value across_shards(const Value& value, ShardRule::Kind kind, const Value& other) {
  GraphState& graph = GraphState::of(value);
  graph.note_shard_rule(graph.edge(value), {kind, other.empty() ? Edge() : graph.edge(other)});
  return value;
}

NodeLabel::NodeLabel(GraphState& graph, std::string path)
    : graph_(graph), outer_(std::exchange(graph.building().layer_path, std::move(path))) {}

NodeLabel::~NodeLabel() { graph_.building().layer_path = std::move(outer_); }

}  // namespace covey
