#pragma once

// Watching trials, and steering them.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "covey/export.h"
#include "covey/model.h"
#include "covey/trial.h"

namespace covey {

/// How far one trial that is training has come.
struct TrialProgress {
  std::size_t index = 0;
  Settings settings = {};
  /// The epoch that it is in, counted from 1, and its last.
  std::int64_t epoch = 0;
  std::int64_t epochs = 0;
  /// Samples trained on, and how many all its epochs have.
  std::int64_t samples = 0;
  std::int64_t total_samples = 0;
  double samples_per_second = 0;
  /// A moving average over its latest steps.
  std::optional<double> loss = std::nullopt;
  /// The ranking metric after its latest epoch.
  std::optional<double> score = std::nullopt;
};

/// How far all trials together have come.
struct COVEY_API Progress {
  std::size_t trials = 0;
  std::size_t done = 0;
  std::size_t failed = 0;
  std::size_t pruned = 0;
  /// Samples trained on, counted once for each trial; and how many there should be in the end.
  std::int64_t samples = 0;
  std::int64_t total_samples = 0;
  /// These leave out what came before a resume.
  double seconds = 0;
  double samples_per_second = 0;
  std::string metric = {};
  /// The best score after any epoch so far.
  std::optional<double> best = std::nullopt;
  /// The first hundred, at most, of the trials that are training.
  std::vector<TrialProgress> running = {};

  /// A table of `running` above the line of `to_string`, cut to fit a terminal of this size.
  std::string table(std::size_t width, std::size_t height) const;
};

/// One line, with the speed and the time left.
COVEY_API std::string to_string(const Progress& progress);

/// What a callback is told of a trial between two of its steps. It may change the last two fields.
struct TrialControl {
  std::size_t index = 0;
  /// The epoch of the latest step, counted from 1, and the steps so far.
  std::int64_t epoch = 0;
  std::int64_t steps = 0;
  /// After a step those of its batch, such as "train_loss". After an epoch, that epoch's.
  Metrics metrics = {};
  /// The rate that the schedule's factor applies to.
  double learning_rate = 0;
  /// Ends the epoch here. It is scored like any other, and the trial is done.
  bool stop = false;
};

/// Called on the worker that is training the trial, which waits for it; so for several trials at
/// once. If it throws, that trial fails.
using TrialCallback = std::function<void(TrialControl& trial)>;

}  // namespace covey
