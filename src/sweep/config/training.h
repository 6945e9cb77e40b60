#pragma once

#include "covey/trial.h"
#include "sweep/config/section.h"
#include "train/training_data.h"

namespace covey::config {

/// Reads the keys of [train] that belong to a `Trial`. Defaults that depend on the data are filled
/// in. `schedule_epochs` turns its epochs into those that its schedule is for.
void read_training(Section& train, TrainingData& data,
                   const std::function<std::int64_t(std::int64_t)>& schedule_epochs, Trial& trial);

}  // namespace covey::config
