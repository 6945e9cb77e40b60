#include "covey/version.h"

namespace covey {

std::string_view version() { return COVEY_VERSION; }

}  // namespace covey
