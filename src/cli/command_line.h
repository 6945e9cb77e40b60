#pragma once

#include <string>
#include <vector>

#include "sweep/team.h"

namespace covey::cli {

/// Does what `covey ARGUMENTS...` does, and returns the exit status.
int run(std::vector<std::string> arguments);

struct Ending {
  int status = 0;
  /// The error, if there was one, as a line to print.
  std::string message = {};
};

/// `run` as one of a team, without printing an error.
Ending attempt(std::vector<std::string> arguments, Team& team);

}  // namespace covey::cli
