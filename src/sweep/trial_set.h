#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sweep/trial_list.h"

namespace covey {

/// The trials of a sweep, built and checked.
class TrialSet {
 public:
  /// Builds each trial and compiles its step. One that cannot be built is marked failed; but its
  /// error is thrown if it comes from a config, if `folder` holds work of it, or if no trial is
  /// left. `folder` may be null.
  TrialSet(const TrialList& list, const FitOptions& options, const Communicator& communicator,
           const RunFolder* folder);

  std::size_t size() const { return entries_.size(); }

  /// Null if it could not be built.
  const BuiltTrial* operator[](std::size_t index) const { return entries_[index].built.get(); }

  /// The results before any training. Call it once.
  detail::Outcome take_first_outcome() { return std::move(outcome_); }

  /// What a guess scores on a trial's data.
  std::optional<double> baseline_of(std::size_t index) const;
  bool has_several_baselines() const { return baselines_.size() > 1; }

  std::vector<std::shared_ptr<TrainingData>> data() const;
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// For a run folder. It reads all data, for the checksums. Call it once.
  std::vector<RunFolder::Description> take_descriptions(const FitOptions& options,
                                                        const detail::Outcome& outcome);

  bool is_on_gpu() const { return supply_.environment.backend->device() != Device::cpu(); }

  /// For the trials that train at once.
  double memory_bytes() const { return memory_bytes_; }

  /// Whether host memory can hold what all of them leave behind.
  bool fits_in_memory(const Communicator& communicator) const;

 private:
  struct Entry {
    std::unique_ptr<BuiltTrial> built;
    std::shared_ptr<TrainingData> data;
    /// Its identity lacks what trials have in common. Empty without a folder.
    RunFolder::Description description = {};
  };

  std::unique_ptr<BuiltTrial> build(const TrialRequest& request, const Ranking& ranking);

  SessionSupply supply_;
  double memory_bytes_;
  std::vector<Entry> entries_;
  std::map<const TrainingData*, std::optional<double>> baselines_;
  detail::Outcome outcome_;
  std::vector<std::string> warnings_;
};

}  // namespace covey
