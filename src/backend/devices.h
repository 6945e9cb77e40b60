#pragma once

#include <cstddef>
#include <string_view>

#include "covey/device.h"

namespace covey {

/// Throws an `ArgumentError` unless `name` has the form of a device's. It opens nothing.
void check_device_name(std::string_view name);

/// `Device(name)`, but "cuda" without a number stands for the `turn`th card, going round them.
Device open_device(std::string_view name, std::size_t turn);

}  // namespace covey
