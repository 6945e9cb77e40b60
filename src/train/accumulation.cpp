#include "train/accumulation.h"

#include <limits>

#include "covey/graph.h"
#include "covey/nn/initializers.h"
#include "graph/graph_state.h"
#include "graph/ops/internal_ops.h"

namespace covey {

Accumulation::Accumulation(const Scope& scope, std::int64_t batches, const Value& rows,
                           std::int64_t epoch_rows)
    : scope_(scope) {
  const NodeLabel label(scope.graph().state(), scope.path());
  const auto counter = [&](std::string_view name, std::int64_t first) {
    return scope.variable(name, {}, nn::constant(Tensor::scalar(first).to(DType::i32)),
                          {.trainable = false});
  };
  epoch_rows_ = counter("epoch_rows", epoch_rows);
  const Variable rows_done = counter("rows_done", 0);
  const Variable batches_done = counter("batches_done", 0);
  const Value rows_now = rows_done + rows;
  const Value batches_now = batches_done + 1;
  const Value ends_epoch = rows_now >= epoch_rows_;
  ends_step_ = logical_or(ends_epoch, batches_now >= Size(batches));
  carry(rows_done, rows_now, ends_epoch);
  carry(batches_done, batches_now, ends_step_);
}

void Accumulation::carry(const Variable& variable, const Value& value, const Value& ends) {
  carried_.assignments.push_back({variable, select(ends, 0, value)});
}

void Accumulation::add_up(nn::Descent& descent, const Value& weight) {
  const NodeLabel label(scope_.graph().state(), scope_.path());
  const auto running_total = [&](const Scope& scope, std::string_view name, const Shape& shape,
                                 const Value& more) {
    const Variable before = scope.variable(name, shape, nn::zeros(), {.trainable = false});
    Value total = before + more;
    carry(before, total, ends_step_);
    return total;
  };
  const Value share = 1 / maximum(running_total(scope_, "weight_sum", {}, weight),
                                  std::numeric_limits<float>::min());
  for (std::size_t i = 0; i < descent.variables.size(); ++i) {
    const Variable& variable = descent.variables[i];
    descent.gradients[i] = share * running_total(scope_ / variable.name(), "gradient_sum",
                                                 variable.shape(), descent.gradients[i] * weight);
  }
}

Update Accumulation::on_last_batch(Update step) const {
  const NodeLabel label(scope_.graph().state(), scope_.path());
  for (auto& [variable, value] : step.assignments) value = select(ends_step_, value, variable);
  step.assignments.insert(step.assignments.end(), carried_.assignments.begin(),
                          carried_.assignments.end());
  return step;
}

}  // namespace covey
