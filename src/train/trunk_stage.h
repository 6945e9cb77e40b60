#pragma once

#include <memory>
#include <vector>

#include "data/feed.h"
#include "train/planned_trial.h"

namespace covey {

struct StagePlan {
  /// Null if no trial has features, and the data has no sequences to pad.
  std::unique_ptr<data::Stage> stage;
  /// For each trial, the feed's column of each input of its steps.
  std::vector<std::vector<std::size_t>> columns;
};

/// What computes the features of `trials`, which have the same data: each once for all of them.
StagePlan plan_stage(const std::vector<const PlannedTrial*>& trials);

}  // namespace covey
