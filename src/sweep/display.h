#pragma once

#include <cstddef>
#include <string>

#include "covey/progress.h"
#include "covey/results.h"

namespace covey {

/// A trial's index as its name in tables and run folders: "0003".
std::string trial_id(std::size_t index);

/// "0003", or for repeats and folds "0003-0005".
std::string ids_of(const Group& group);

/// One line on where a trial stands: its latest scores, or its error.
std::string describe_latest(const TrialResult& result);

}  // namespace covey
