#pragma once

#include <string_view>

#include "backend/cuda/driver_api.h"
#include "covey/device.h"

namespace covey::cuda {

/// The oldest CUDA that Covey runs on.
inline constexpr int kLeastMajorVersion = 12;

struct Card {
  /// As the driver knows it.
  int handle;
  DeviceDescription description;
  /// Its compute capability, such as 90.
  int architecture;
};

/// NVIDIA's driver, initialised and with one card at least. Any thread may call it.
class Driver : public DriverApi {
 public:
  /// Throws a `DeviceError` that says what is missing, and what to do about it.
  Driver();

  /// Of the newest CUDA that it supports.
  int major_version() const { return major_version_; }

  int card_count() const { return card_count_; }
  Card card(int index) const;

  /// Throws a `DeviceError` unless a call's `result` is 0. `action` is as in "copy to the card".
  void check(int result, std::string_view action) const;

 private:
  void initialize();

  int major_version_ = 0;
  int card_count_ = 0;
};

[[noreturn]] void refuse_after_fork();

}  // namespace covey::cuda
