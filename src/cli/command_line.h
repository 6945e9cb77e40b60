#pragma once

#include <string>
#include <vector>

#include "covey/open.h"
#include "sweep/communicator.h"

namespace covey::cli {

/// Does what `covey ARGUMENTS...` does, and returns the exit status.
int run(std::vector<std::string> arguments, const data::ReadColumns& read_columns = nullptr);

struct Ending {
  int status = 0;
  /// The error, if there was one, as a line to print.
  std::string message = {};
};

/// `run` as one rank of several, without printing an error.
Ending attempt(std::vector<std::string> arguments, Communicator& communicator,
               const data::ReadColumns& read_columns = nullptr);

}  // namespace covey::cli
