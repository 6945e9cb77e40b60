#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "covey/data.h"
#include "covey/export.h"
#include "covey/pool.h"
#include "covey/process_group.h"
#include "covey/progress.h"
#include "covey/results.h"
#include "covey/search.h"
#include "covey/session_creator.h"
#include "covey/trial.h"

namespace covey {

/// Successive halving. After `min_epochs`, and after each `factor` times as many epochs, only the
/// best one in `factor` of the settings goes on, by its best score so far.
struct Halving {
  std::int64_t factor = 3;
  std::int64_t min_epochs = 1;
};

enum class Ensemble : std::uint8_t {
  /// The best setting wins.
  none,
  /// The winner is a weighted mix of settings. It is built by adding, twenty times, the setting
  /// that most improves the metric on held-out samples.
  greedy,
};

struct FitOptions {
  /// Data to score each epoch on, or the share of the training data to set aside for that.
  std::variant<std::monostate, data::Source, double> validation = {};
  /// What ranks trials and picks each one's best epoch, such as "f1" or "train_loss". It is taken
  /// on validation data if there is any. By default it is accuracy, balanced accuracy if one class
  /// has over 80% of the samples, RMSE for regression, and the loss for a trial's own.
  std::string metric = {};
  /// How a share, or `folds`, are set aside.
  data::SplitMethod split = data::SplitMethod::automatic;
  /// Decides the split and each epoch's order.
  std::int64_t data_seed = 0;
  bool shuffle = true;
  /// Whether a higher or a lower `metric` is better; by default as is usual for it.
  std::optional<nn::Goal> goal = std::nullopt;
  std::optional<Halving> halving = std::nullopt;
  /// Each trial is trained this often, with its seed counting up.
  std::int64_t repeats = 1;
  /// If above 0, each is also trained on each of this many folds, which replace `validation`.
  std::int64_t folds = 0;
  /// Data that is scored once, at the end, for the winner.
  std::optional<data::Source> test = std::nullopt;
  /// Called after each step and each epoch of each trial.
  TrialCallback on_step = nullptr;
  TrialCallback on_epoch = nullptr;

  /// A run folder, for checkpoints, models and a report. One that holds a run is refused, unless
  /// that is to be resumed: with the same trials and data, but perhaps more trials or epochs.
  std::filesystem::path out = {};
  bool resume = false;
  /// The most seconds between a trial's checkpoints within an epoch.
  double checkpoint_interval = 120;

  // The rest says how the sweep runs and is watched. The callbacks are called on the thread that
  // calls `fit`; if one throws, training stops and the exception goes on.

  /// How many cores to use, if there is no `pool`; 0 means all. It never changes a result.
  int workers = 0;
  std::optional<Pool> pool = std::nullopt;
  /// In bytes. A trial that needs more fails, and trials that need more together take turns. By
  /// default one may take all of the device's memory; and several half of the machine's, or nine
  /// tenths of what is free on a GPU.
  std::int64_t memory_limit = 0;
  /// In seconds, if above 0. Training then stops, and the best trial so far wins.
  double time_limit = 0;
  /// A request stops each trial within a step, and leaves it unfinished.
  std::stop_token stop = {};
  /// Called about 20 times a second, and at the start and the end.
  std::function<void(const Progress&)> on_progress = nullptr;
  /// Called when a trial has ended, or has finished one epoch or more since its last call.
  std::function<void(const TrialResult&)> on_result = nullptr;
  /// Gives each trial its session when it starts or goes on; by default `new_session()`.
  std::optional<SessionCreator> session_creator = std::nullopt;
  /// Called before training with each of the data's `notes`, such as how a column is treated.
  std::function<void(const std::string&)> on_note = nullptr;
  /// Is told of each checkpoint that is damaged, and of what is used in its place.
  std::function<void(const std::string&)> on_warning = nullptr;
  /// Where trials train, and where the winner is scored; by default the CPU.
  std::optional<Device> device = std::nullopt;
  /// If above 0, `memory_limit` is also at most this share of the device's memory.
  double memory_share = 0;
  /// A mix needs validation data or folds, and trials that have a `model`.
  Ensemble ensemble = Ensemble::none;
  /// Whether the winner is then trained again, on the training and the validation data together,
  /// for its best number of epochs. That needs validation data or folds.
  bool refit = false;

  /// The processes to join, such as "mpi", which all call `fit` alike. They share the trials, and
  /// the `shards` of each, and all get the results. Any `out` must be on a shared file system.
  std::optional<ProcessGroup> target = std::nullopt;
};

/// Trains all trials at once, on one reading of the data for each epoch. A trial that throws,
/// diverges or is too large is marked failed, and the others go on; but if no trial can even be
/// built, the first one's exception is thrown. So, at once, is any that is no `std::exception`.
COVEY_API Results fit(const std::vector<Trial>& trials, const data::Source& train,
                      const FitOptions& options = {});

/// Likewise, with the trials that a search chooses. The results have them in that order.
COVEY_API Results fit(const Search& search, const data::Source& train,
                      const FitOptions& options = {});

}  // namespace covey
