// Ops that run on the host, between two parts of a plan.

#include "backend/cuda/kernels/kernels.h"
#include "backend/custom_call.h"
#include "graph/ops/lookup.h"

namespace covey::cuda {

// A table's keys are sorted once, when it is initialised.
void build_sort_keys(KernelBuilder& builder) {
  builder.add_on_host([from = builder.input(0), to = builder.output(),
                       type = builder.input_type(0)](const HostFrame& frame) {
    Tensor order = Tensor::uninitialized(type.dtype, type.shape);
    sort_keys(frame.read(from, type).values<std::int32_t>(), order.mutable_values<std::int32_t>());
    frame.write(to, order);
  });
}

void build_custom(KernelBuilder& builder) {
  builder.add_on_host([call = CustomCall(builder)](const HostFrame& frame) {
    call(frame.custom_ops, frame.read, frame.write);
  });
}

}  // namespace covey::cuda
