#pragma once

#include <string>

#include "config/item.h"
#include "covey/trial.h"
#include "train/training_data.h"

namespace covey::config {

/// What [train] says.
struct TrainingConfig {
  /// It has no model, and no loss.
  Trial trial;
  /// The type of the loss, or "" if that is left to the data.
  std::string loss;
  std::int64_t memory_limit = 0;
};

TrainingConfig read_training(Item& table);

/// The loss, whose default and whose "balanced" class weights depend on the data.
nn::Loss read_loss(Item& table, TrainingData& data);

/// Writes the length that the `schedule` has been given, unless `table` says that in epochs.
void write_schedule_length(Item& table, const nn::Schedule& schedule);

}  // namespace covey::config
