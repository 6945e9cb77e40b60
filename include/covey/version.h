#pragma once

#include <string_view>

#include "covey/export.h"

namespace covey {

/// The library's version, as "major.minor.patch".
COVEY_API std::string_view version();

}  // namespace covey
