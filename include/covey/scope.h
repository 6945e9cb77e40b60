#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "covey/export.h"
#include "covey/value.h"

namespace covey {

class Scope;

/// Builds the first value of a variable, given the variable's own scope and its shape.
using Initializer = std::function<Value(const Scope& scope, const Shape& shape)>;

struct VariableOptions {
  /// Whether `Scope::parameters` lists it.
  bool trainable = true;
};

/// A place in a graph's tree of names, and how to build there: for training or for inference,
/// with new variables or with existing ones. A small value that keeps its graph alive.
class COVEY_API Scope {
 public:
  /// The scope `name` within this one, in the same modes. `name` may itself be a path.
  Scope operator/(std::string_view name) const;

  /// A scope within this one for a layer that has no name: "`kind`_0", then "`kind`_1", and so on.
  /// Each call of `reusing()` counts from 0 again, so the same code finds the same layers.
  Scope unique(std::string_view kind) const;

  /// This scope, where declaring a variable gives the existing one of that name.
  Scope reusing(bool reuse = true) const;

  /// This scope, where dropout and noise are drawn and batch norm uses the batch's statistics.
  Scope training(bool training = true) const;

  bool is_reusing() const { return reuse_counts_ != nullptr; }
  bool is_training() const { return training_; }

  /// The names from the root to here, with "/" between them. The root's path is empty.
  const std::string& path() const { return path_; }
  Graph graph() const;

  /// Declares a variable, which has the type that `initializer` gives. It is an error if the name
  /// is taken, or under `reusing()`, if it is not or has another shape.
  Variable variable(std::string_view name, const Shape& shape, const Initializer& initializer,
                    const VariableOptions& options = {}) const;

  /// The variables in and under this scope, in the order of their declaration.
  std::vector<Variable> variables() const;

  /// The trainable ones among `variables()`.
  std::vector<Variable> parameters() const;

 private:
  friend class Graph;
  explicit Scope(std::shared_ptr<detail::GraphState> graph);

  std::shared_ptr<detail::GraphState> graph_;
  std::string path_;
  bool training_ = false;
  std::shared_ptr<std::map<std::string, int>> reuse_counts_;
};

}  // namespace covey
