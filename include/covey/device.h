#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "covey/export.h"

namespace covey {

namespace detail {
class DeviceMemory;
}

/// Where tensors are held and graphs are computed: "cpu", or an NVIDIA GPU such as "cuda:0". A card
/// stays open while a handle to it, or anything on it, lives. Any thread may use one.
class COVEY_API Device {
 public:
  Device() = default;

  /// "cpu", "cuda:N", or "cuda" for "cuda:0". Another name is an `ArgumentError`, and a card that
  /// cannot be used is a `DeviceError`, which says what to do.
  explicit Device(std::string_view name);

  static Device cpu() { return {}; }

  std::string name() const;

  /// Whether both have the same name.
  bool operator==(const Device& other) const;

  /// For Covey's own use. The memory is null for the CPU.
  explicit Device(std::shared_ptr<const detail::DeviceMemory> memory);
  const std::shared_ptr<const detail::DeviceMemory>& memory() const { return memory_; }

 private:
  std::shared_ptr<const detail::DeviceMemory> memory_;
};

struct DeviceDescription {
  /// As `Device` takes it.
  std::string name;
  /// Such as "NVIDIA H100 80GB HBM3", or "16 cores".
  std::string model;
  /// In bytes.
  std::int64_t memory = 0;
};

struct DeviceList {
  /// The CPU comes first.
  std::vector<DeviceDescription> devices;
  /// Why CUDA cannot be used; empty if it can.
  std::string cuda_problem;
};

/// The devices of this machine. It takes no memory on any.
COVEY_API DeviceList list_devices();

}  // namespace covey
