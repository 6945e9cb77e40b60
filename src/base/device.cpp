// Opening a device by its name needs the back ends, and so is in backend/devices.cpp.

#include "covey/device.h"

#include <algorithm>

#include "base/device_memory.h"

namespace covey {

Device::Device(std::shared_ptr<const detail::DeviceMemory> memory) : memory_(std::move(memory)) {}

std::string Device::name() const { return memory_ ? memory_->name() : "cpu"; }

bool Device::operator==(const Device& other) const {
  return memory_ == other.memory_ || (memory_ && other.memory_ && name() == other.name());
}

void copy_elements(const Tensor& from, const Tensor& to) {
  const std::size_t bytes = from.byte_size();
  if (bytes == 0) return;
  if (!is_on_host(to)) {
    to.device().memory()->upload(from.to(Device::cpu()).bytes(), bytes, to.address());
  } else if (!is_on_host(from)) {
    from.device().memory()->download(from.address(), bytes, to.address());
  } else if (from.address() != to.address()) {
    std::copy_n(from.address(), bytes, to.address());
  }
}

}  // namespace covey
