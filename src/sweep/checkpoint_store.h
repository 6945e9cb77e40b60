#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sweep/folder/run_folder.h"
#include "sweep/rank_status.h"
#include "train/trial_runner.h"

namespace covey {

/// Where a sweep keeps its trials while they are not training: the checkpoints of those that have
/// paused, and the models of those that are over. For the thread that runs the sweep.
class CheckpointStore {
 public:
  virtual ~CheckpointStore() = default;

  /// Whether what it keeps outlasts the process.
  virtual bool is_durable() const = 0;

  /// Nothing if the trial is to start afresh. What is wrong with its files goes to `warnings`.
  virtual std::optional<Checkpoint> load(std::size_t trial, std::vector<std::string>& warnings) = 0;

  /// Keeps what it needs of a trial that the `update` was just taken from, and may replace or drop
  /// the update's model.
  virtual void save(TrialRunner& runner, TrialUpdate& update, bool is_stopping) = 0;

  /// The same for a trial whose update, last saved with `awaits_groups`, now has groups in its
  /// model.
  virtual void save_with_groups(TrialUpdate& update) = 0;

  /// Where a `GroupLog` of the trial is to be; or empty.
  virtual std::filesystem::path group_log(std::size_t) const { return {}; }

  /// For a trial that has ended without training on: it was pruned, or could not be built.
  virtual void record_end(const TrialResult& result) = 0;

  /// Adds to an update that is for the other ranks what they cannot read; and takes that in.
  virtual void pack(TrialUpdate&) const {}
  virtual void unpack(TrialUpdate&, const BuiltTrial&) {}

  /// What loads a model that `save` has dropped, on this rank or on another.
  virtual std::function<Model()> model_of(const BuiltTrial&) const { return nullptr; }
};

/// In `folder`, if that is not null. Otherwise in memory, or if the trials do not all fit there, in
/// a temporary file without a name.
std::unique_ptr<CheckpointStore> make_checkpoint_store(const RunFolder* folder, bool is_root,
                                                       bool fits_in_memory);

}  // namespace covey
