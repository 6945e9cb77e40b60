#pragma once

#include "covey/train.h"
#include "sweep/team.h"

namespace covey {

/// `train`, which all of a team call together. Only its leader's results have the test's scores.
Results train(const std::filesystem::path& config, const std::filesystem::path& out,
              const TrainOptions& options, Team& team);

}  // namespace covey
