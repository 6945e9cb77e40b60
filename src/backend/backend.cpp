#include "backend/backend.h"

#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "backend/cuda/cuda_backend.h"
#include "base/bounds.h"

namespace covey {

std::shared_ptr<const Backend> backend_of(const Device& device) {
  return device == Device::cpu() ? cpu::make_backend() : cuda::make_backend(device);
}

std::int64_t resolve_memory_limit(const Backend& backend, std::int64_t limit, double share) {
  kNotNegative.check("memory_limit", limit);
  kZeroToOne.check("memory_share", share);
  // A machine may have swap space beyond its memory, and a card has nothing.
  if (limit > 0 && share == 0 && backend.device() == Device::cpu()) return limit;
  const auto part = static_cast<std::int64_t>(static_cast<double>(backend.memory_bytes()) *
                                              (share > 0 ? share : 1));
  return std::max<std::int64_t>(limit > 0 ? std::min(limit, part) : part, 1);
}

}  // namespace covey
