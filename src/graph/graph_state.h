#pragma once

#include <compare>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "covey/graph.h"
#include "graph/op.h"

namespace covey {
namespace detail {

/// One output of a node.
struct Edge {
  const Node* node = nullptr;
  int output = 0;

  const TensorType& type() const;
  auto operator<=>(const Edge& other) const = default;
};

/// Never changes or moves once it is in a graph, so it is read without a lock.
struct Node {
  Op op = Op::constant;
  std::vector<Edge> inputs = {};
  Attributes attributes = {};
  TensorTypes outputs = {};
  /// The name of an input or a variable. Otherwise the path of the layer that added the node.
  std::string label = {};
  Tensor constant = {};
  /// A variable's first value, and whether it is trained.
  Edge initial = {};
  bool trainable = false;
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
};

struct LayerRecord {
  std::string path;
  std::string kind;
  Edge output;
};

/// What the handles to one graph share.
class GraphState : public std::enable_shared_from_this<GraphState> {
 public:
  /// These throw an `ArgumentError` for an empty value, and `edge` also for another graph's.
  static GraphState& of(const Value& value);
  Edge edge(const Value& value) const;

  Value value(Edge edge);
  Variable variable(const Node& node);

  /// Takes `node` as it is. Inputs and variables must have new names.
  const Node& add(Node node);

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
  };
  Building& building() { return building_; }

 private:
  mutable std::mutex mutex_;
  std::deque<Node> nodes_;
  std::vector<const Node*> variables_;
  std::map<std::string, const Node*> variables_by_name_;
  std::map<std::string, const Node*> inputs_by_name_;
  Building building_;
};

}  // namespace detail

using detail::Edge;
using detail::GraphState;
using detail::Node;

inline Edge edge_of(const Value& value) { return GraphState::of(value).edge(value); }

/// Adds a node to the graph of `inputs`, checking their shapes, and returns its outputs.
std::vector<Value> add_node(Op op, const std::vector<Value>& inputs, Attributes attributes = {});

/// `add_node` for an op with one output.
Value add_op(Op op, const std::vector<Value>& inputs, Attributes attributes = {});

/// The nodes of `roots` and all that they depend on, in the order of their ids.
std::vector<const Node*> ancestors(std::span<const Edge> roots);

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
