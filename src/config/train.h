#pragma once

#include "config/sweep_config.h"
#include "covey/train.h"
#include "sweep/communicator.h"

namespace covey {

/// `train`, which all ranks call together. Only the root's results have the test's scores. Without
/// `out` there is no run folder.
Results train(config::ConfigText config, const std::optional<std::filesystem::path>& out,
              const TrainOptions& options, Communicator& communicator);

}  // namespace covey
