#pragma once

#include <compare>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "covey/custom_op.h"
#include "covey/graph.h"
#include "graph/op.h"
#include "graph/provenance.h"

namespace covey {

class ShapeProbe;

namespace nn {
struct Lora;
}

namespace detail {

/// One output of a node.
struct Edge {
  const Node* node = nullptr;
  int output = 0;

  const TensorType& type() const;
  auto operator<=>(const Edge& other) const = default;
};

/// What a variable is for. Sessions initialise the first three, which are saved, and then the
/// others in this order.
enum class Role : std::uint8_t { trainable, frozen, state, local, table };

inline bool is_saved(Role role) { return role <= Role::state; }

/// Never changes or moves once it is in a graph, so it is read without a lock.
struct Node {
  Op op = Op::constant;
  std::vector<Edge> inputs = {};
  Attributes attributes = {};
  TensorTypes outputs = {};
  /// The name of an input or a variable. Otherwise the path of the layer that added the node.
  std::string label = {};
  Tensor constant = {};
  std::optional<CustomOp> custom = std::nullopt;
  /// Of a variable: its first value, and what it is for.
  Edge initial = {};
  Role role = Role::state;
  /// Counts up through the graph, so inputs have lower ids than their users.
  int id = 0;
};

inline const TensorType& Edge::type() const { return node->outputs[output]; }

/// A running average that follows `sample` in each training step whose loss depends on `trigger`.
struct MovingAverage {
  Edge trigger;
  const Node* variable;
  Edge sample;
  double decay;
  /// If it has a node, the average moves only while this is true.
  Edge flag;
};

struct LayerRecord {
  std::string path;
  std::string kind;
  Edge output;
  bool for_training = false;
  bool for_inference = true;
};

/// A pattern, and the scope that it is relative to.
struct Pattern {
  std::string scope;
  std::string text;

  bool matches(std::string_view path) const;
  auto operator<=>(const Pattern& other) const = default;
};

/// The adapters that a scope gives to frozen layers.
struct Adaptation {
  std::shared_ptr<const nn::Lora> lora;
  /// The scope that its targets are relative to.
  std::string scope;
  /// Otherwise its variables are frozen with their layers.
  bool is_trained = true;
};

/// How the values that the shards of a batch give become that of the whole batch. Whoever builds a
/// value that has such a rule notes it in the graph, where it changes nothing without shards.
struct ShardRule {
  enum class Kind : std::uint8_t {
    /// Weighted by `other`, or without that by their rows.
    mean,
    sum,
    /// Along the first axis.
    joined,
    /// `other` gives the same from values that have been combined.
    stand_in,
    /// It comes from means with different divisors, so no weights of the shards would be right.
    mixed,
  };

  Kind kind = Kind::mean;
  Edge other = {};
  /// How many rules the graph had before it.
  std::size_t number = 0;
};

/// What the handles to one graph share.
class GraphState : public std::enable_shared_from_this<GraphState> {
 public:
  /// These throw an `ArgumentError` for an empty value, and `edge` also for another graph's.
  static GraphState& of(const Value& value);
  Edge edge(const Value& value) const;

  Value value(Edge edge);

  /// A `frozen` handle is the variable behind a `stop_gradient`.
  Variable variable(const Node& node, bool frozen = false);
  const Node& node_of(const Variable& variable) const;

  /// Takes `node` as it is. A variable must have a new name.
  const Node& add(Node node);

  /// Unlike `Graph::input`, it allows a name that another input has.
  Value add_input(std::string name, const TensorType& type);

  /// The root scope for building a model again that the graph may hold already, in whole or in
  /// part: variables that exist now are reused, and others are declared.
  Scope continuing_scope();

  /// A constant over the very elements of `tensor`, which has a type that graphs hold.
  Value shared_constant(const Tensor& tensor);

  /// `scope`, where new variables start as `tensors`, which are named relative to it. They are
  /// shared with the graph, so nothing may write them.
  static Scope starting_from(Scope scope, const NamedTensors& tensors);

  /// `scope`, where `Scope::field` gives these.
  static Scope with_fields(Scope scope, NamedValues fields);

  static Scope with_adaptation(Scope scope, Adaptation adaptation);
  /// Null if it has none.
  static const Adaptation* adaptation_of(const Scope& scope) { return scope.adaptation_.get(); }

  /// `scope` with all its modes, at another `path` from the root.
  static Scope moved_to(Scope scope, std::string path);

  /// The flag that `scope` follows, if it has one.
  Edge flag_of(const Scope& scope) const;

  void note_shard_rule(Edge edge, ShardRule rule);
  std::optional<ShardRule> shard_rule_of(Edge edge) const;

  const Node* find_variable(const std::string& name) const;

  /// In the order of their declaration, from the `first`th on.
  std::vector<const Node*> variables(std::size_t first = 0) const;

  /// What only the thread that is building uses.
  struct Building {
    std::string layer_path;
    std::map<std::string, int> unnamed_layers;
    std::map<std::string, int> draws;
    std::vector<MovingAverage> moving_averages;
    std::vector<LayerRecord> layers;
    std::set<std::string, std::less<>> input_names;
    /// All that any scope has frozen, for the checks that optimizers make.
    std::set<Pattern> frozen;
    std::shared_ptr<std::vector<ShapeProbe>> probes;
    /// The targets of adapters, with whether each has picked a layer; and the layers on offer.
    std::map<Pattern, bool> lora_targets;
    std::set<std::string> adaptable_layers;
    Provenance provenance;
    LearntOutputs outputs;
    /// Whether layers are built without fused ops, node for node as runs of the first edition were.
    bool composes = false;
  };
  Building& building() { return building_; }
  const Building& building() const { return building_; }

 private:
  mutable std::mutex mutex_;
  std::deque<Node> nodes_;
  std::vector<const Node*> variables_;
  std::map<std::string, const Node*> variables_by_name_;
  std::map<Edge, ShardRule> shard_rules_;
  Building building_;
};

}  // namespace detail

using detail::Edge;
using detail::GraphState;
using detail::Node;
using detail::Role;
using detail::ShardRule;

inline Edge edge_of(const Value& value) { return GraphState::of(value).edge(value); }

/// Notes a rule for `value`, and returns that.
Value across_shards(const Value& value, ShardRule::Kind kind, const Value& other = {});

/// The rule of a `loss`: its own, or else that of the losses that it is made of.
ShardRule shard_rule_of_loss(const GraphState& graph, Edge loss);

/// Adds a node to the graph of `inputs`, checking their shapes, and returns its outputs.
std::vector<Value> add_node(Op op, const std::vector<Value>& inputs, Attributes attributes = {},
                            std::optional<CustomOp> custom = std::nullopt);

/// The types of `node`'s outputs, if its inputs have these.
TensorTypes infer_types(const Node& node, std::span<const TensorType> inputs);

/// The name of an op, or the one that a custom op was given.
std::string name_of_op(Op op, const std::optional<CustomOp>& custom);

/// `add_node` for an op with one output.
Value add_op(Op op, const std::vector<Value>& inputs, Attributes attributes = {});

/// The nodes of `roots` and all that they depend on, in the order of their ids.
std::vector<const Node*> ancestors(std::span<const Edge> roots);

/// The same, each after its inputs, in an order that follows from the graph's shape alone. Ids also
/// depend on the order in which a compiler evaluates the arguments of a call.
std::vector<const Node*> ancestors_by_shape(std::span<const Edge> roots);

/// While it lives, nodes added to `graph` are labelled with `path`.
class NodeLabel {
 public:
  NodeLabel(GraphState& graph, std::string path);
  NodeLabel(const NodeLabel&) = delete;
  NodeLabel& operator=(const NodeLabel&) = delete;
  ~NodeLabel();

 private:
  GraphState& graph_;
  std::string outer_;
};

}  // namespace covey
