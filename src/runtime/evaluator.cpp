#include "runtime/evaluator.h"

#include "base/quota.h"
#include "covey/ops.h"
#include "runtime/runner.h"

namespace covey {

Evaluator::Evaluator() : environment_{machine_memory(), 1} {}

std::vector<Tensor> Evaluator::operator()(const std::vector<Value>& values) const {
  return Runner({values.front().graph(), 0, environment_}).run({.outputs = values}, {}, pool_);
}

Tensor Evaluator::transposed(const Tensor& tensor, const std::vector<int>& axes) const {
  return (*this)({transpose(Graph().state().shared_constant(tensor.to(DType::f32)), axes)}).front();
}

}  // namespace covey
