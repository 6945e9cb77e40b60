#include <array>

#include "base/fail.h"
#include "graph/graph_state.h"
#include "graph/ops/families.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

TensorTypes matmul_type(std::span<const TensorType> inputs, const Attributes& attributes) {
  const DType dtype = shared_dtype(inputs, {DType::f32});
  const Shape& a = inputs[0].shape;
  const Shape& b = inputs[1].shape;
  if (a.rank() < 2 || b.rank() < 2) {
    fail<ShapeError>("both operands need two axes at least, but have shapes {} and {}", a, b);
  }
  const bool transpose_a = attributes.flag("transpose_a");
  const bool transpose_b = attributes.flag("transpose_b");
  const std::int64_t columns_of_a = a[transpose_a ? -2 : -1];
  const std::int64_t rows_of_b = b[transpose_b ? -1 : -2];
  if (!may_equal(columns_of_a, rows_of_b)) {
    fail<ShapeError>("cannot multiply {}{} by {}{}: {} columns must match {} rows", a,
                     transpose_a ? " transposed" : "", b, transpose_b ? " transposed" : "",
                     columns_of_a, rows_of_b);
  }
  const Shape batch = broadcast_shapes(a.slice(0, a.rank() - 2), b.slice(0, b.rank() - 2));
  return {{dtype, batch.joined({a[transpose_a ? -1 : -2], b[transpose_b ? -2 : -1]})}};
}

std::vector<Value> matmul_gradient(const Backward& node) {
  const bool transpose_a = node.attributes.flag("transpose_a");
  const bool transpose_b = node.attributes.flag("transpose_b");
  Value a = node.inputs[0];
  const Value& b = node.inputs[1];
  Value gradient = node.gradient;
  const Value of_a = transpose_a ? matmul(b, gradient, {transpose_b, true})
                                 : matmul(gradient, b, {false, !transpose_b});

  // With one matrix for the whole batch, a single tall product spares a matrix per batch entry.
  if (b.shape().rank() == 2 && b.shape().size() > 0 && a.shape().rank() > 2 && !transpose_a) {
    a = reshape(a, {kAny, b.shape()[transpose_b ? 1 : 0]});
    gradient = reshape(gradient, {kAny, b.shape()[transpose_b ? 0 : 1]});
  }
  const Value of_b = transpose_b ? matmul(gradient, a, {true, transpose_a})
                                 : matmul(a, gradient, {!transpose_a, false});
  return unbroadcast(node, of_a, of_b);
}

constexpr auto kMatmulOps =
    std::array{OpDefinition{Op::matmul, "matmul", 2, matmul_type, matmul_gradient}};

}  // namespace

std::span<const OpDefinition> matmul_ops() { return kMatmulOps; }

Value matmul(const Value& a, const Value& b, const MatmulOptions& options) {
  return add_op(Op::matmul, {a, b},
                {{"transpose_a", {options.transpose_a}}, {"transpose_b", {options.transpose_b}}});
}

}  // namespace covey
