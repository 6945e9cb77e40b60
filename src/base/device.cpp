#include "covey/device.h"

#include "base/fail.h"

namespace covey {

Device::Device(std::string_view name) {
  if (name != cpu().name())
    fail<ArgumentError>("there is no device \"{}\"; this Covey computes on \"cpu\" alone", name);
}

std::string Device::name() const { return "cpu"; }

}  // namespace covey
