#pragma once

// What is found out about a sweep's winner at the end.

#include <optional>
#include <string>
#include <vector>

#include "covey/results.h"
#include "train/built_trial.h"

namespace covey {

struct Confusion {
  /// "test", "validation" or "training".
  std::string data;
  std::vector<std::string> classes;
  /// By the actual class, and then by the predicted one.
  std::vector<std::vector<std::int64_t>> counts;
};

/// Throws now what scoring the trial's model on its test data would.
void check_test_data(const BuiltTrial& trial);

/// Both take the trials of the winning group. The scores' names start with "test_".
Metrics score_on_test(const Results& results, const std::vector<const BuiltTrial*>& winners);

/// On the test data; else on validation data, of all folds; else on a part of the training data.
/// Nothing unless the model picks one of at most 200 classes for each sample.
std::optional<Confusion> confusion_of(const Results& results,
                                      const std::vector<const BuiltTrial*>& winners);

}  // namespace covey
