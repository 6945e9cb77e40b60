#pragma once

// Keys that take a number, or text with a unit. Each is 0 if it is absent.

#include "sweep/config/section.h"

namespace covey::config {

/// Bytes, or a size such as "512 MB".
std::int64_t read_bytes(Section& section, std::string_view key);

/// Seconds, or a time such as "8h".
double read_seconds(Section& section, std::string_view key);

}  // namespace covey::config
