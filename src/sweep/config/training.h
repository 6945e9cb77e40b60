#pragma once

#include "covey/trial.h"
#include "sweep/config/section.h"
#include "train/training_data.h"

namespace covey::config {

/// Reads the keys of [train] that belong to a `Trial`. Defaults that depend on the data are filled
/// in.
void read_training(Section& train, TrainingData& data, Trial& trial);

/// A number of bytes, or a size such as "512 MB". It is 0 if the key is absent.
std::int64_t read_memory_limit(Section& train);

}  // namespace covey::config
