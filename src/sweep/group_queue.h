#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "sweep/checkpoint_store.h"
#include "sweep/group_log.h"
#include "sweep/trial_set.h"
#include "train/group_wave.h"

namespace covey {

/// Takes trials whose common models are done through the training of their groups, one trial after
/// another and each on all workers. For the thread that runs the sweep.
class GroupQueue {
 public:
  /// These must outlive it.
  GroupQueue(const TrialSet& trials, CheckpointStore& store, std::stop_token stop)
      : trials_(trials), store_(store), stop_(std::move(stop)) {}

  /// `update` has the common model.
  void add(TrialUpdate update) { waiting_.push_back(std::move(update)); }
  bool is_empty() const { return waiting_.empty(); }

  /// Trains for about a twentieth of a second. Returns a trial that has then come to rest: done, or
  /// after a stop with the groups that it has so far. Its validation scores are of all groups.
  std::optional<TrialUpdate> work();

  /// The same without any training, if an earlier run has left all of the trial's groups.
  std::optional<TrialUpdate> recover(TrialUpdate update);

  /// Trained on so far.
  std::int64_t samples() const { return samples_ + (wave_ ? wave_->samples() : 0); }

 private:
  /// Returns the groups that the log lacks.
  std::vector<const GroupSamples*> open_log(const TrialUpdate& update);
  TrialUpdate finish(TrialUpdate update);

  const TrialSet& trials_;
  CheckpointStore& store_;
  std::stop_token stop_;
  std::deque<TrialUpdate> waiting_;
  std::int64_t samples_ = 0;
  /// Of the first that is waiting.
  std::optional<Model> common_;
  std::optional<GroupLog> log_;
  std::unique_ptr<GroupWave> wave_;
};

}  // namespace covey
