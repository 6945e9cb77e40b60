#include "backend/cpu/float_mode.h"
#include "backend/cpu/kernels/kernels.h"
#include "backend/custom_call.h"
#include "base/device_memory.h"

namespace covey::cpu {

void build_custom(KernelBuilder& builder) {
  builder.add({.run = [call = CustomCall(builder)](const Frame& frame, std::int64_t) {
    const FloatMode mode(FloatMode::Denormals::kept);
    call(
        frame.invocation.custom_ops,
        [&](Buffer buffer, const TensorType& type) { return frame.tensor(buffer, type).clone(); },
        [&](Buffer buffer, const Tensor& value) {
          copy_elements(value, frame.tensor(buffer, {value.dtype(), value.shape()}));
        });
  }});
}

}  // namespace covey::cpu
