#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "covey/export.h"
#include "covey/model.h"
#include "covey/trial.h"

namespace covey {

enum class Status : std::uint8_t { unfinished, done, failed };

/// The enumerator's name.
COVEY_API std::string to_string(Status status);

/// A trial's scores at the end of an epoch, under names such as "validation_accuracy". Those that
/// start with "train_" are gathered while the weights change, with dropout on.
struct Epoch {
  /// Counted from 1.
  std::int64_t epoch = 0;
  /// Updates so far.
  std::int64_t steps = 0;
  Metrics metrics;
};

/// What has become of one trial. A plain value.
struct COVEY_API TrialResult {
  /// Its position among the trials.
  std::size_t index = 0;
  /// The trial's own, or if it has none, its learning rate, batch size, epochs and seed.
  Settings settings;
  Status status = Status::unfinished;
  std::vector<Epoch> history;
  /// The epoch that scored best, or of equal ones that with the lowest loss; 0 if none has ended.
  std::int64_t best_epoch = 0;
  /// The scores of that epoch.
  Metrics metrics;
  /// Why it failed, as a message and as it was thrown.
  std::string error;
  std::exception_ptr exception;
  /// What `model()` gives, if there is one.
  std::optional<Model> trained;

  /// The model as it was after its best epoch. If the trial failed, this throws what ended it.
  const Model& model() const;
};

/// The results of all trials, in the trials' order. A plain value.
class COVEY_API Results {
 public:
  Results(std::vector<TrialResult> trials, std::string metric, nn::Goal goal,
          std::optional<double> baseline);

  std::size_t size() const { return trials_.size(); }
  const TrialResult& operator[](std::size_t index) const;
  auto begin() const { return trials_.begin(); }
  auto end() const { return trials_.end(); }

  /// What trials are ranked by, such as "validation_accuracy".
  const std::string& metric() const { return metric_; }

  /// What always guessing the majority class or the mean would score, where that has a meaning.
  std::optional<double> baseline() const { return baseline_; }

  /// The trials' indices: those that are done, best first, then unfinished and then failed ones.
  std::vector<std::size_t> ranking() const;

  /// The best of the trials that are done. It is an error if none is.
  const TrialResult& best() const;

 private:
  std::vector<TrialResult> trials_;
  std::string metric_;
  nn::Goal goal_;
  std::optional<double> baseline_;
};

/// The ranking as a table for a terminal, with the settings in which the trials differ.
COVEY_API std::string to_string(const Results& results);

/// How far all trials together have come.
struct Progress {
  std::size_t trials = 0;
  std::size_t done = 0;
  std::size_t failed = 0;
  /// Samples trained on, counted once for each trial; and how many there will be in the end.
  std::int64_t samples = 0;
  std::int64_t total_samples = 0;
  double seconds = 0;
  std::string metric;
  /// The best score after any epoch so far.
  std::optional<double> best;
};

/// One line, with the speed and the time left.
COVEY_API std::string to_string(const Progress& progress);

}  // namespace covey
