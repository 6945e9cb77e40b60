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

namespace detail {
struct Adaptation;
struct Pattern;
}  // namespace detail

/// Builds the first value of a variable, given the variable's own scope and its shape. That may
/// depend on anything in the graph: on other variables, or on a first batch.
using Initializer = std::function<Value(const Scope& scope, const Shape& shape)>;

struct VariableOptions {
  /// Whether `Scope::parameters` lists it, and optimizers change it.
  bool trainable = true;
  /// For counters and the like: it is not trainable, and is never saved or restored.
  bool local = false;
};

/// A place in a graph's tree of names, and how to build there: for training or for inference,
/// with new variables or with existing ones. A small value that keeps its graph alive. It is for
/// the thread that builds the graph.
///
/// A pattern is a path relative to the scope, and picks that and all under it: "encoder/conv1". It
/// may be a glob, whose "*" matches "/" too: "conv*", "*/bias", "block[12]". One that picks nothing
/// is an error that lists the nearest names.
class COVEY_API Scope {
 public:
  /// The scope `name` within this one, in the same modes. `name` may itself be a path.
  Scope operator/(std::string_view name) const;

  /// A scope within this one for a layer that has no name: "`type`_0", then "`type`_1", and so on.
  /// Each call of `reusing()` counts from 0 again, so the same code finds the same layers: call it
  /// for each further use, on a scope that holds only the layers to be shared.
  Scope unique(std::string_view type) const;

  /// This scope, where declaring a variable gives the existing one of that name.
  Scope reusing(bool reuse = true) const;

  /// This scope, where dropout and noise are drawn and batch norm uses the batch's statistics.
  Scope training(bool training = true) const;

  /// This scope, where those follow `flag`, a boolean scalar. If it is an input, a run computes
  /// only the side that it is fed, and gives the bits of a graph that was built for that side.
  Scope training(const Value& flag) const;

  /// This scope, where new variables are not trainable, reused ones get no gradient, and batch norm
  /// uses its stored statistics and leaves them alone. What has been built already is unaffected.
  Scope frozen() const;

  /// The same for only what `patterns` pick. They are checked when an optimizer is built.
  Scope frozen(const std::vector<std::string>& patterns) const;

  bool is_reusing() const { return reuse_counts_ != nullptr; }
  /// Also true under a flag.
  bool is_training() const { return training_; }
  bool is_frozen() const;

  /// For custom layers: one of two values of equal type and shape, by this scope's mode or flag.
  Value if_training(const Value& then, const Value& otherwise) const;

  /// In a trial's `model`: the batch of a field of its data other than "x" and "y", such as the
  /// "features" beside a text.
  Value field(std::string_view name) const;

  /// The names from the root to here, with "/" between them. The root's path is empty.
  const std::string& path() const { return path_; }
  Graph graph() const;

  /// Declares a variable, which has the type that `initializer` gives. It is an error if the name
  /// is taken, or under `reusing()`, if it is not or has another shape.
  Variable variable(std::string_view name, const Shape& shape, const Initializer& initializer,
                    const VariableOptions& options = {}) const;

  /// The variables in and under this scope, or those that `pattern` picks, in the order of their
  /// declaration. It is an error if nothing was ever built here, unless this is the root.
  std::vector<Variable> variables() const;
  std::vector<Variable> variables(std::string_view pattern) const;

  /// Those among `variables` that are trainable, and that this scope does not freeze.
  std::vector<Variable> parameters() const;
  std::vector<Variable> parameters(std::string_view pattern) const;

  /// The outputs of the layers that `pattern` picks, each time that they were built in this scope's
  /// mode (for training, or not) or under a flag.
  std::vector<Value> outputs(std::string_view pattern) const;

  /// The output of the layer at `path`, which must have been built once in this scope's mode.
  Value output(std::string_view path) const;

  /// A table of the layers in and under this scope, with their shapes and parameter counts.
  std::string summary() const;

 private:
  friend class Graph;
  friend class detail::GraphState;
  explicit Scope(std::shared_ptr<detail::GraphState> graph);

  bool freezes(std::string_view path) const;

  std::shared_ptr<detail::GraphState> graph_;
  std::string path_;
  bool training_ = false;
  Value training_flag_;
  /// Of unnamed layers, if they are not counted by the graph.
  std::shared_ptr<std::map<std::string, int>> counts_;
  std::shared_ptr<std::map<std::string, int>> reuse_counts_;
  std::shared_ptr<const std::vector<detail::Pattern>> frozen_;
  /// What new variables start as, by their paths, in place of what their initializers give.
  std::shared_ptr<const NamedTensors> given_;
  std::shared_ptr<const NamedValues> fields_;
  /// Variables among this many of the graph's first nodes are reused, and layers are overlooked.
  int earlier_nodes_ = 0;
  std::shared_ptr<const detail::Adaptation> adaptation_;
};

}  // namespace covey
