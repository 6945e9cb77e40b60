// Ops that start a computation: declared values and random numbers.

#include <array>
#include <numbers>

#include "base/fail.h"
#include "base/random.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

TensorTypes random_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  attributes.integer("stream");
  return {{DType::f32, inputs[0].shape}};
}

constexpr auto kLeafOps = std::array{
    OpDefinition{Op::input, "input", 0, nullptr},
    OpDefinition{Op::variable, "variable", 0, nullptr},
    OpDefinition{Op::constant, "constant", 0, nullptr},
    OpDefinition{Op::random_uniform, "random_uniform", 1, random_type, nullptr, 0},
};

Value shaped_zeros(const Scope& scope, const Shape& shape) {
  return broadcast_to(scope.graph().constant(0), shape);
}

}  // namespace

std::span<const OpDefinition> leaf_ops() { return kLeafOps; }

std::int64_t next_stream(const Scope& scope) {
  const int use = scope.graph().state().building().draws[scope.path()]++;
  return static_cast<std::int64_t>(derive_key(derive_key(0, scope.path()), use));
}

Value random_uniform_like(const Scope& scope, const Value& like) {
  scope.graph().state().edge(like);
  return add_op(Op::random_uniform, {like}, {{"stream", {next_stream(scope)}}});
}

Value random_normal_like(const Scope& scope, const Value& like) {
  // Box and Muller's transform.
  const Value radius = sqrt(-2 * log(1 - random_uniform_like(scope, like)));
  return radius * cos(2 * std::numbers::pi * random_uniform_like(scope, like));
}

Value random_uniform(const Scope& scope, const Shape& shape) {
  return random_uniform_like(scope, shaped_zeros(scope, shape));
}

Value random_normal(const Scope& scope, const Shape& shape) {
  return random_normal_like(scope, shaped_zeros(scope, shape));
}

}  // namespace covey
