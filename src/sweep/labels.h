#pragma once

// What trials are ranked by and labelled with, and what is said of their data.

#include <memory>
#include <string>
#include <vector>

#include "train/trial_graph.h"

namespace covey {

/// The ranking that `metric`, which may be empty, stands for with this trial and data.
Ranking choose_ranking(const std::string& metric, const std::optional<nn::Goal>& goal,
                       const Trial& trial, TrainingData& data);

/// What a trial's result is labelled with.
Settings settings_of(const Trial& trial);

/// The notes on the data of each trial, without repeating any. Of `folds`, the first speaks for
/// all.
std::vector<std::string> notes_of(const std::vector<std::shared_ptr<TrainingData>>& data,
                                  std::int64_t folds);

/// Likewise the warnings.
std::vector<std::string> warnings_of(const std::vector<std::shared_ptr<TrainingData>>& data,
                                     std::int64_t folds);

}  // namespace covey
