#pragma once

#include "covey/train.h"
#include "sweep/communicator.h"

namespace covey {

/// `train`, which all ranks call together. Only the root's results have the test's scores.
Results train(const std::filesystem::path& config, const std::filesystem::path& out,
              const TrainOptions& options, Communicator& communicator);

}  // namespace covey
