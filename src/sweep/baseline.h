#pragma once

#include <optional>

#include "covey/pool.h"
#include "train/trial_graph.h"

namespace covey {

/// What a model that ignores its input, and gives the training targets' class shares or means,
/// scores on the trial's ranking metric. Nothing for a trial with its own loss or objective.
std::optional<double> score_baseline(const Trial& trial, const TrialGraph& built,
                                     TrainingData& data, const Pool& pool);

}  // namespace covey
