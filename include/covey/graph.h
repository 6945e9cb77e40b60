#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "covey/export.h"
#include "covey/scope.h"
#include "covey/value.h"

namespace covey {

/// A description of computations, which holds no weights and only ever grows. Copies are handles
/// to the same graph. One thread at a time may add to it, while any number of `Session`s run it.
class COVEY_API Graph {
 public:
  /// A new, empty graph that shares nothing with any other.
  Graph();

  /// Declares a value that each run is given. Sizes may be `kAny`.
  Value input(std::string_view name, DType dtype, const Shape& shape) const;

  /// A copy of `tensor` as a value, with `f64` as `f32` and `i64` as `i32`.
  Value constant(const Tensor& tensor) const;

  /// A scalar value.
  Value constant(double number, DType dtype = DType::f32) const;

  /// The root scope, or the scope `name` within it.
  Scope scope() const;
  Scope scope(std::string_view name) const;

  bool operator==(const Graph& other) const = default;

  /// For Covey's own use.
  explicit Graph(std::shared_ptr<detail::GraphState> state);
  detail::GraphState& state() const { return *state_; }

 private:
  std::shared_ptr<detail::GraphState> state_;
};

/// The gradient of the scalar `loss` with respect to each of `values`, as more nodes of their
/// graph. It is zero for a value that the loss does not depend on.
COVEY_API std::vector<Value> gradients(const Value& loss, const std::vector<Value>& values);
COVEY_API std::vector<Value> gradients(const Value& loss, const std::vector<Variable>& variables);
inline std::vector<Value> gradients(const Value& loss, std::initializer_list<Value> values) {
  return gradients(loss, std::vector<Value>(values));
}

}  // namespace covey
