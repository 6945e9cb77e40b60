#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "covey/tensor.h"

namespace covey {
namespace detail {

/// The memory of a device other than the CPU, whose addresses the host cannot read. Any thread may
/// call it. A copy is complete on return.
class DeviceMemory {
 public:
  DeviceMemory() = default;
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  virtual ~DeviceMemory() = default;

  virtual const std::string& name() const = 0;

  /// Uninitialised, and aligned to `kAlignment`. Throws a `MemoryLimitError` if there is no room.
  virtual std::shared_ptr<std::byte> allocate(std::size_t bytes) const = 0;

  virtual void upload(const std::byte* from, std::size_t bytes, std::byte* to) const = 0;
  virtual void download(const std::byte* from, std::size_t bytes, std::byte* to) const = 0;
};

}  // namespace detail

inline bool is_on_host(const Tensor& tensor) { return tensor.device().memory() == nullptr; }

/// Writes the elements of `from` over those of `to`, which has its size, wherever each is.
void copy_elements(const Tensor& from, const Tensor& to);

}  // namespace covey
