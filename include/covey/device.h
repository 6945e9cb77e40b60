#pragma once

#include <string>
#include <string_view>

#include "covey/export.h"

namespace covey {

/// Where tensors are held and graphs are computed. A plain value. The only one is "cpu".
class COVEY_API Device {
 public:
  Device() = default;

  /// An unknown name is an `ArgumentError`.
  explicit Device(std::string_view name);

  static Device cpu() { return {}; }

  std::string name() const;

  bool operator==(const Device& other) const = default;
};

}  // namespace covey
