#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "covey/pretrained.h"
#include "sweep/config/item.h"
#include "sweep/identity.h"

namespace covey::config {

struct TrialConfig {
  Trial trial;
  std::shared_ptr<TrainingData> data;
  std::int64_t memory_limit = 0;
  /// A config, with every default and no search, that trains this trial alone.
  Item complete;
  /// A table of its values from the search.
  Item settings;
  /// Of those in [model], if it names any.
  std::optional<std::uint64_t> weights_checksum = std::nullopt;

  /// Each key of `complete`, but for epochs, limits and paths.
  Identity identity() const;

  /// Calls `function`, and adds the file and the trial's settings to the `Error`s that it throws.
  void at_its_place(const std::function<void()>& function) const;
};

struct SweepConfig {
  std::vector<TrialConfig> trials;
  Ranking ranking;
  /// Its halving, repeats, folds, limits and checkpoints.
  FitOptions options;
  /// The swept keys and their values.
  Identity search;
  std::vector<std::string> notes;
  /// Its name. No trial's config has it.
  std::string device;
};

/// The epochs that a trial's schedule is for, if it has `epochs`.
using ScheduleEpochs = std::function<std::int64_t(std::size_t trial, std::int64_t epochs)>;

/// Reads a config and the data that it names, with each "key=value" of `assignments` applied.
SweepConfig read_sweep(const std::filesystem::path& path,
                       const std::vector<std::string>& assignments,
                       const ScheduleEpochs& schedule_epochs = nullptr,
                       const models::Download& download = nullptr,
                       data::Edition edition = data::Edition::latest);

}  // namespace covey::config
