#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "backend/numerics_check.h"
#include "graph/ops/custom.h"

namespace covey {

/// Calls the user's function behind an instruction, on any device.
class CustomCall {
 public:
  explicit CustomCall(const KernelRequest& request)
      : op_(request.op()),
        function_(request.attributes().integer("function")),
        outputs_(request.instruction().outputs) {
    const LoweredProgram& program = request.program();
    for (const ValueId input : request.instruction().inputs)
      inputs_.emplace_back(program.buffers[input], program.values[input]);
    for (const ValueId output : outputs_) output_types_.push_back(program.values[output]);
  }

  /// `read` must give copies, since the function may keep or change them.
  void operator()(std::span<const CustomOp> custom_ops, const ReadBuffer& read,
                  const std::function<void(Buffer, const Tensor&)>& write) const {
    std::vector<Tensor> tensors;
    for (const auto& [buffer, type] : inputs_) tensors.push_back(read(buffer, type));
    tensors = call_custom(custom_ops[function_], op_, tensors, output_types_);
    for (std::size_t i = 0; i < outputs_.size(); ++i) write(outputs_[i], tensors[i]);
  }

 private:
  Op op_;
  std::int64_t function_;
  std::vector<std::pair<Buffer, TensorType>> inputs_;
  std::vector<Buffer> outputs_;
  TensorTypes output_types_;
};

}  // namespace covey
