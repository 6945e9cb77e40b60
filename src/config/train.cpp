#include "config/train.h"

#include <algorithm>

#include "backend/devices.h"
#include "base/file.h"
#include "config/candidates.h"
#include "config/recipe.h"
#include "config/toml.h"
#include "sweep/folder/names.h"
#include "sweep/options.h"
#include "sweep/sweep.h"

namespace covey {
namespace {

/// Returns the text that the run folder is to keep.
std::string apply_recipe(config::ConfigText& config,
                         const std::optional<std::filesystem::path>& out, bool is_resumed,
                         const TrainOptions& options) {
  std::filesystem::path kept = out ? *out / folder_names::kConfig : "";
  if (!is_present(kept)) kept.clear();
  if (!kept.empty() && !is_resumed) {
    fail<ArgumentError>(
        "{}: is where the recipe writes its config, and is never overwritten; choose another "
        "folder",
        kept.string());
  }
  const std::vector<std::string> warnings = config::write_out_recipe(config, kept);
  if (options.on_warning) std::ranges::for_each(warnings, options.on_warning);
  return fmt::format(
      "# What the recipe for tables chose. Change it as you like, and give it to covey "
      "train.\n{}{}",
      config.context.columns ? "# The table was in memory, so first name a file as data.train.\n"
                             : "",
      config::write_toml(config.root));
}

}  // namespace

Results train(config::ConfigText config, const std::optional<std::filesystem::path>& out,
              const TrainOptions& options, Communicator& communicator) {
  std::optional<RunFolder> folder;
  if (out) folder.emplace(*out, options.resume, communicator);
  if (!out && options.resume) fail<ArgumentError>("resume needs the run folder, as out");
  const std::string recipe =
      config::has_recipe(config)
          ? apply_recipe(config, out, folder && folder->is_resumed(), options)
          : "";
  config::SweepConfig read = config::read_sweep(std::move(config));
  FitOptions running = read.options;
  copy_options(options, running);
  if (!options.device) running.device = open_device(read.device, communicator.rank_on_machine());

  const std::vector<std::string> notes = read.notes;
  if (options.on_warning) std::ranges::for_each(read.warnings, options.on_warning);
  RunFolder* const kept = folder ? &*folder : nullptr;
  Sweep sweep(config::open_proposer(std::move(read), options.download, kept), running, communicator,
              kept);
  if (options.on_note) std::ranges::for_each(notes, options.on_note);
  return sweep.run(recipe);
}

Results train(const std::filesystem::path& config, const std::filesystem::path& out,
              const TrainOptions& options) {
  Communicator alone;
  return train(config::config_in_file(config, options.set, options.read_columns), out, options,
               alone);
}

Results train_table(TableSource table, const std::vector<std::string>& target,
                    const std::optional<std::filesystem::path>& out, const TrainOptions& options) {
  Communicator alone;
  return train(config::config_for_table(std::move(table), target, options), out, options, alone);
}

}  // namespace covey
