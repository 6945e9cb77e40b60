#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "covey/export.h"
#include "covey/tensor.h"

namespace covey {

class Graph;

namespace detail {
class GraphState;
struct Node;
}  // namespace detail

/// One result of a node: a type and a shape now, a tensor once a `Session` runs it.
/// A small handle that keeps its graph alive.
class COVEY_API Value {
 public:
  /// An empty value, which belongs to no graph.
  Value() = default;

  bool empty() const { return node_ == nullptr; }
  DType dtype() const;
  const Shape& shape() const;
  Graph graph() const;

 private:
  friend class detail::GraphState;

  std::shared_ptr<detail::GraphState> graph_;
  const detail::Node* node_ = nullptr;
  int output_ = 0;
};

using NamedValues = std::map<std::string, Value>;

/// A value that lasts from run to run. The graph declares it, and each `Session` holds its own.
class COVEY_API Variable : public Value {
 public:
  Variable() = default;

  /// Its path, such as "mlp/hidden/weight".
  const std::string& name() const;

  /// Whether optimizers change it. A frozen variable is not trainable.
  bool trainable() const;

  /// Whether it is left out when weights are saved and restored.
  bool local() const;

 private:
  friend class detail::GraphState;
  explicit Variable(const Value& value) : Value(value) {}
};

struct Assignment {
  Variable variable;
  Value value;
};

/// New values for variables. They take effect together, when the run that computes them ends.
struct Update {
  std::vector<Assignment> assignments;
};

}  // namespace covey
