#pragma once

// From the settings that `fit` or a config asks for to the trials of a sweep.

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "covey/fit.h"
#include "sweep/folder/run_folder.h"
#include "sweep/trial_config.h"
#include "train/data_splits.h"

namespace covey {

/// One trial, before it is built.
struct TrialRequest {
  Trial trial;
  std::shared_ptr<TrainingData> data;
  std::int64_t repeat = 0;
  std::optional<Fold> fold = std::nullopt;
  /// The epochs that its schedule is for: those that it had when its run began.
  std::int64_t schedule_epochs = 0;
  /// Null unless it comes from a config.
  std::shared_ptr<const TrialConfig> config = nullptr;

  /// `trial`, with the length of its schedule in steps.
  Trial scheduled() const { return with_schedule_of(trial, schedule_epochs, *data); }
};

/// One setting of a sweep, which is trained for each repeat and fold.
class Candidate {
 public:
  virtual ~Candidate() = default;

  virtual std::shared_ptr<TrainingData> data_of(const std::optional<Fold>& fold) = 0;

  /// Its training and validation data together.
  virtual std::shared_ptr<TrainingData> unsplit_data() = 0;

  /// That of the first repeat.
  virtual Trial trial_for(const std::shared_ptr<TrainingData>& data) = 0;

  virtual std::shared_ptr<const TrialConfig> config_of(const TrialRequest&, const Ranking&) {
    return nullptr;
  }
};

using Candidates = std::vector<std::unique_ptr<Candidate>>;

/// The trials of a sweep's candidates so far.
struct TrialList {
  /// Those of a setting's repeats and folds come in a row, and are a group.
  std::vector<TrialRequest> requests;
  Ranking ranking;
  /// For each candidate. Those whose configs mean the same share one.
  std::vector<std::size_t> groups = {};
  std::map<std::string, std::size_t> group_of_fingerprint = {};

  /// The first trial decides the metric, unless the options do. `folder` may be null.
  void add(const Candidates& candidates, const FitOptions& options, const RunFolder* folder);
};

TrialList list_trials(const Candidates& candidates, const FitOptions& options,
                      const RunFolder* folder);

/// The trial of a candidate for one repeat, without its schedule's epochs or its config.
TrialRequest request_for(Candidate& candidate, std::shared_ptr<TrainingData> data,
                         std::int64_t repeat);

}  // namespace covey
