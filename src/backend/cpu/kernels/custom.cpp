#include "graph/ops/custom.h"

#include <algorithm>

#include "backend/cpu/float_mode.h"
#include "backend/cpu/kernels/kernels.h"

namespace covey::cpu {

// The function gets copies, which it may keep or change.
void build_custom(KernelBuilder& builder) {
  const LoweredProgram& program = builder.program();
  std::vector<std::pair<Buffer, TensorType>> inputs;
  for (const ValueId input : builder.instruction().inputs)
    inputs.emplace_back(program.buffers[input], program.values[input]);
  const std::vector<Buffer> outputs = builder.instruction().outputs;
  TensorTypes types;
  for (const ValueId output : outputs) types.push_back(program.values[output]);

  builder.add({.run = [=, op = builder.op(), function = builder.attributes().integer("function")](
                          const Frame& frame, std::int64_t) {
    std::vector<Tensor> tensors;
    for (const auto& [buffer, type] : inputs) tensors.push_back(frame.tensor(buffer, type).clone());
    const FloatMode mode(FloatMode::Denormals::kept);
    tensors = call_custom(frame.invocation.custom_ops[function], op, tensors, types);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      std::copy_n(tensors[i].bytes(), tensors[i].byte_size(), frame.data<std::byte>(outputs[i]));
  }});
}

}  // namespace covey::cpu
