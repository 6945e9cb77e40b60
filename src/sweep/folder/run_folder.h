#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/file_lock.h"
#include "models/model_files.h"
#include "sweep/communicator.h"
#include "sweep/findings.h"
#include "sweep/folder/manifest.h"
#include "sweep/trial_config.h"
#include "train/built_trial.h"
#include "train/checkpoint.h"

namespace covey {

/// Writes a sweep's files as it goes, and reads them to resume. Checkpoints are the record of a
/// run: all other files but the manifest follow from them, and are made again if they are behind.
class RunFolder {
 public:
  /// What is known of a trial before it runs.
  struct Description {
    Identity identity;
    std::int64_t epochs = 0;
    /// Null unless it comes from one.
    std::shared_ptr<const TrialConfig> config = nullptr;
  };

  /// Throws unless `folder` can take a new run, or holds one that is to be resumed and that no
  /// process is running. It makes no folder yet.
  RunFolder(std::filesystem::path folder, bool resume, Communicator& communicator);

  const std::filesystem::path& path() const { return folder_; }

  bool is_resumed() const { return !manifest_.trials.empty(); }

  data::Edition edition() const { return manifest_.edition; }

  /// Those of the run that is resumed.
  const std::vector<Manifest::Entry>& stored_trials() const { return manifest_.trials; }
  const std::vector<Observation>& stored_observations() const { return manifest_.observations; }

  /// The epochs that a trial's schedule is for, if it now has `epochs`.
  std::int64_t schedule_epochs(std::size_t trial, std::int64_t epochs) const;

  /// Whether the run that is resumed has saved any of a trial's training.
  bool has_work(std::size_t trial) const;

  /// Throws if these are not the trials of the run that is resumed, and else claims the folder. All
  /// ranks call it together.
  void begin(std::vector<Description> trials, bool is_on_gpu);

  /// Adds a round of trials, which a sampler has proposed from `observations`. All ranks call it
  /// together, after `begin`.
  void add(std::vector<Description> trials, const std::vector<Observation>& observations);

  /// The path for the run of a refit, emptied unless it is that of this `plan`.
  std::filesystem::path clear_for_refit(const std::string& plan) const;

  /// For the run of a refit, whose folder is within that of `outer`.
  void share_base_of(const RunFolder& outer) {
    base_ = {".." / outer.base_.way, outer.base_.files};
  }

  /// Writes the config that a recipe has made. Call it on the root, after `begin`.
  void write_config(const std::string& text) const;

  /// Of a run that is resumed, until `begin`.
  bool was_on_gpu() const { return manifest_.was_on_gpu; }

  /// The latest that is sound. Damaged ones are removed, and added to `warnings`.
  std::optional<Checkpoint> load(std::size_t trial, std::vector<std::string>& warnings) const;
  void save(std::size_t trial, const Checkpoint& checkpoint) const;

  std::filesystem::path group_log(std::size_t trial) const;

  /// Writes a trial's config and history, and if `with_model` its model. One that is catching up on
  /// a lost checkpoint leaves the files of its later epochs alone.
  void record(const TrialResult& result, bool with_model) const;

  /// What loads the model that `record` wrote.
  std::function<Model()> model_of(const BuiltTrial& trial) const;

  /// Whether it has not been written for a while.
  bool summary_is_due() const { return std::chrono::steady_clock::now() > next_summary_; }
  void write_summary(const Results& results, const Findings& findings = {});
  void write_report() const;

 private:
  std::filesystem::path folder_of(std::size_t trial) const;
  std::int64_t epochs_recorded(std::size_t trial) const;
  std::int64_t epochs_begun(std::size_t trial) const;
  bool holds_run() const;
  void take_lock();
  void describe(std::vector<Description> trials, Manifest& manifest);
  std::string agreed_manifest() const;

  std::filesystem::path folder_;
  Communicator& communicator_;
  SharedBase base_;
  std::optional<FileLock> lock_;
  /// As it was found, and as it is now.
  Manifest manifest_;
  Manifest current_;
  std::vector<std::shared_ptr<const TrialConfig>> configs_;
  std::chrono::steady_clock::time_point next_summary_;
};

}  // namespace covey
