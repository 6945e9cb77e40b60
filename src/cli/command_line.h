#pragma once

#include <string>
#include <vector>

namespace covey::cli {

/// Does what `covey ARGUMENTS...` does, and returns the exit status.
int run(std::vector<std::string> arguments);

}  // namespace covey::cli
