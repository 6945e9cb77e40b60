#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "covey/export.h"
#include "covey/fit.h"
#include "covey/open.h"
#include "covey/pretrained.h"

namespace covey {

struct TrainOptions {
  /// Changes to the config, each "key=value", such as "train.epochs=5".
  std::vector<std::string> set = {};
  /// These are as in `FitOptions`.
  bool resume = false;
  TrialCallback on_step = nullptr;
  TrialCallback on_epoch = nullptr;
  int workers = 0;
  std::optional<Pool> pool = std::nullopt;
  std::stop_token stop = {};
  std::function<void(const Progress&)> on_progress = nullptr;
  std::function<void(const TrialResult&)> on_result = nullptr;
  std::function<void(const std::string&)> on_note = nullptr;
  std::function<void(const std::string&)> on_warning = nullptr;
  /// For `model.weights`, as in `PretrainedOptions`.
  models::Download download = nullptr;
  /// In place of the config's.
  std::optional<Device> device = std::nullopt;
  /// As in `data::OpenOptions`.
  data::ReadColumns read_columns = nullptr;
};

/// What `covey train` does: trains the sweep that a config file describes, into the run folder
/// `out`. Anything wrong with the config, the data or any trial is thrown before training starts
/// and before anything is written; but a trial that a sampler proposes later is marked failed if
/// it cannot be built.
COVEY_API Results train(const std::filesystem::path& config, const std::filesystem::path& out,
                        const TrainOptions& options = {});

/// A file, or columns in memory.
using TableSource = std::variant<std::filesystem::path, data::Frame>;

/// What `covey train TABLE --target COLUMN` does: trains the recipe for tables, a few settings on
/// folds, and mixes them. `options.set` changes keys of the recipe's config, which a run folder
/// `out` keeps as "config.toml".
COVEY_API Results train_table(TableSource table, const std::vector<std::string>& target,
                              const std::optional<std::filesystem::path>& out = std::nullopt,
                              const TrainOptions& options = {});

/// The model in a folder that `Model::save` wrote, or the winner in a run folder. For a
/// transformer's folder, or a name in the Hugging Face cache, it is `Pretrained::model`.
COVEY_API Model load(const std::filesystem::path& folder, const LoadOptions& options = {});

/// The average of the `count` best trials in a run folder.
COVEY_API Model load_ensemble(const std::filesystem::path& folder, std::int64_t count,
                              const LoadOptions& options = {});

/// Writes "report.html" into a run folder, as its run stands, and returns that file's path.
COVEY_API std::filesystem::path report(const std::filesystem::path& folder);

/// Writes the file `out` and returns its path: the report of one run, or a page that compares the
/// winners of several.
COVEY_API std::filesystem::path report(const std::vector<std::filesystem::path>& folders,
                                       const std::filesystem::path& out);

}  // namespace covey
