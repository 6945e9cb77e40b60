#include "sweep/folder/run_folder.h"

#include <algorithm>

#include "base/checksum.h"
#include "base/file.h"
#include "base/output_file.h"
#include "covey/train.h"
#include "covey/version.h"
#include "formats/events.h"
#include "formats/json.h"
#include "models/model_files.h"
#include "sweep/display.h"
#include "sweep/folder/names.h"
#include "sweep/folder/summary.h"

namespace covey {
namespace {

using formats::Json;
namespace names = folder_names;

[[noreturn]] void refuse_taken(const std::filesystem::path& folder) {
  fail<ArgumentError>(
      "{}: already holds a run, which is never overwritten; resume it, or choose another folder",
      folder.string());
}

std::string history_lines(const std::vector<Epoch>& history) {
  std::string lines;
  for (const Epoch& epoch : history) {
    Json line = {{"epoch", epoch.epoch}, {"steps", epoch.steps}};
    line.update(Json(epoch.metrics));
    lines += formats::write_json(line) + "\n";
  }
  return lines;
}

}  // namespace

RunFolder::RunFolder(std::filesystem::path folder, bool resume, Communicator& communicator)
    : folder_(std::move(folder)),
      communicator_(communicator),
      base_{std::filesystem::path("../..") / names::kBase} {
  if (folder_.empty()) fail<ArgumentError>("the run folder's path is empty");
  if (is_present(folder_) && !is_folder(folder_))
    fail<ArgumentError>("{}: is a file, and a run needs a folder", folder_.string());
  if (!holds_run()) return;
  if (!is_present(folder_ / names::kManifest)) {
    fail<ArgumentError>(
        "{}: has a run's files, which are never overwritten, but no {} to resume it by; choose "
        "another folder",
        folder_.string(), names::kManifest);
  }
  if (communicator_.is_root() && (resume || is_present(folder_ / names::kLock))) take_lock();
  if (!resume) refuse_taken(folder_);
  const std::filesystem::path path = folder_ / names::kManifest;
  manifest_ = at_place(path.string(), [&] { return Manifest::decode(read_file(path)); });
}

bool RunFolder::holds_run() const {
  return is_present(folder_ / names::kManifest) || is_present(folder_ / names::kSummary) ||
         is_present(folder_ / names::kTrials);
}

void RunFolder::take_lock() {
  if (!lock_.emplace(folder_ / names::kLock).try_take()) {
    fail<ArgumentError>(
        "{}: is in use by another run, which is still going; wait for it, or stop it",
        folder_.string());
  }
}

std::int64_t RunFolder::schedule_epochs(std::size_t trial, std::int64_t epochs) const {
  if (trial >= manifest_.trials.size()) return epochs;
  return std::max<std::int64_t>(manifest_.trials[trial].schedule_epochs, 1);
}

void RunFolder::describe(std::vector<Description> trials, Manifest& manifest) {
  for (Description& trial : trials) {
    manifest.trials.push_back(
        {std::move(trial.identity), trial.epochs, schedule_epochs(configs_.size(), trial.epochs)});
    configs_.push_back(trial.config);
  }
}

std::string RunFolder::agreed_manifest() const {
  std::string text = current_.encode();
  const std::vector<std::string> checksums =
      communicator_.channel().exchange(std::to_string(crc32c(text)));
  if (std::ranges::adjacent_find(checksums, std::not_equal_to()) != checksums.end())
    fail<ArgumentError>("the ranks do not all see the same run folder");
  return text;
}

void RunFolder::begin(std::vector<Description> trials, bool is_on_gpu) {
  Manifest now{.covey_version = std::string(version()), .was_on_gpu = is_on_gpu};
  describe(std::move(trials), now);
  current_ = manifest_;
  at_place(folder_.string(), [&] {
    current_.continue_as(std::move(now), [&](std::size_t trial) { return epochs_begun(trial); });
  });
  const std::string text = agreed_manifest();
  if (communicator_.is_root()) {
    if (!lock_) {
      make_folder(folder_);
      take_lock();
      if (holds_run()) refuse_taken(folder_);  // It came and went while this one was set up.
    }
    remove_drafts(folder_);
    remove_drafts(folder_ / names::kBase);
    std::error_code ignored;
    for (const auto& trial : std::filesystem::directory_iterator(folder_ / names::kTrials, ignored))
      remove_drafts(trial.path());
    update_file(folder_ / names::kManifest, text);
    make_folder(folder_ / names::kTrials);
  }
  communicator_.channel().exchange("");
  if (communicator_.is_root()) return;
  if (!is_present(folder_ / names::kManifest)) {
    fail<ArgumentError>("{}: rank {} cannot see this folder, which must be on a shared file system",
                        folder_.string(), communicator_.rank());
  }
  lock_.emplace(folder_ / names::kLock).join();
}

void RunFolder::add(std::vector<Description> trials, const std::vector<Observation>& observations) {
  if (current_.trials.size() != configs_.size()) {
    fail<DataError>("{}: the file is damaged: it lacks the scores that led to trial {}",
                    (folder_ / names::kManifest).string(), trial_id(configs_.size()));
  }
  describe(std::move(trials), current_);
  current_.observations = observations;
  const std::string text = agreed_manifest();
  if (communicator_.is_root()) update_file(folder_ / names::kManifest, text);
  communicator_.channel().exchange("");
}

std::filesystem::path RunFolder::clear_for_refit(const std::string& plan) const {
  std::filesystem::path path = folder_ / names::kRefit;
  if (file_holds(path / names::kRefitPlan, plan + "\n")) return path;
  // The plan goes first, so that a folder which is half removed is never resumed.
  for (const char* name : {names::kRefitPlan, names::kManifest, names::kTrials}) {
    std::error_code error;
    std::filesystem::remove_all(path / name, error);
    if (error) fail_to_write(path / name, error.value());
  }
  make_folder(path);
  write_file(path / names::kRefitPlan, plan + "\n");
  return path;
}

void RunFolder::write_config(const std::string& text) const {
  update_file(folder_ / names::kConfig, text);
}

std::filesystem::path RunFolder::folder_of(std::size_t trial) const {
  return folder_ / names::kTrials / trial_id(trial);
}

std::int64_t RunFolder::epochs_recorded(std::size_t trial) const {
  const std::filesystem::path path = folder_of(trial) / names::kHistory;
  return is_present(path) ? std::ranges::count(read_file(path), '\n') : 0;
}

std::int64_t RunFolder::epochs_begun(std::size_t trial) const {
  std::int64_t epochs = epochs_recorded(trial);
  for (const char* name : {names::kCheckpoint, names::kPreviousCheckpoint}) {
    if (!is_present(folder_of(trial) / name)) continue;
    try {
      const Checkpoint saved =
          decode_checkpoint(read_file(folder_of(trial) / name), trial_id(trial));
      const bool is_midway = saved.history.empty() || saved.steps > saved.history.back().steps;
      epochs = std::max(epochs, std::ssize(saved.history) + (is_midway ? 1 : 0));
    } catch (const DataError&) {
      continue;  // `load` reports it.
    }
  }
  return epochs;
}

bool RunFolder::has_work(std::size_t trial) const {
  return is_resumed() && epochs_begun(trial) > 0;
}

std::optional<Checkpoint> RunFolder::load(std::size_t trial,
                                          std::vector<std::string>& warnings) const {
  const std::filesystem::path previous = folder_of(trial) / names::kPreviousCheckpoint;
  for (const std::filesystem::path& path : {folder_of(trial) / names::kCheckpoint, previous}) {
    if (!is_present(path)) continue;
    try {
      return at_place(path.string(),
                      [&] { return decode_checkpoint(read_file(path), trial_id(trial)); });
    } catch (const DataError& error) {
      // Or the next save would put it in the place of the sound one before it.
      std::error_code ignored;
      std::filesystem::remove(path, ignored);
      warnings.push_back(fmt::format("{}; this checkpoint is damaged, so {}", error.what(),
                                     path != previous && is_present(previous)
                                         ? "the one before it is used"
                                         : "the trial starts again"));
    }
  }
  return std::nullopt;
}

void RunFolder::save(std::size_t trial, const Checkpoint& checkpoint) const {
  make_folder(folder_of(trial));
  OutputFile file(folder_of(trial) / names::kCheckpoint);
  file.write(encode_checkpoint(checkpoint, trial_id(trial)));
  file.commit(folder_of(trial) / names::kPreviousCheckpoint);
}

std::filesystem::path RunFolder::group_log(std::size_t trial) const {
  return folder_of(trial) / names::kGroupLog;
}

void RunFolder::record(const TrialResult& result, bool with_model) const {
  const std::filesystem::path folder = folder_of(result.index);
  const bool has_finished = result.status == Status::done || result.status == Status::pruned;
  if (!has_finished && epochs_recorded(result.index) > std::ssize(result.history)) return;
  make_folder(folder);
  if (const std::shared_ptr<const TrialConfig>& config = configs_[result.index]) {
    update_file(
        folder / names::kConfig,
        config->text(has_finished ? std::optional(std::ssize(result.history)) : std::nullopt));
  }
  update_file(folder / names::kHistory, history_lines(result.history));
  std::vector<formats::Scalars> series;
  for (const Epoch& epoch : result.history) series.push_back({epoch.epoch, epoch.metrics});
  formats::update_events(folder / names::kEvents, series);
  if (!with_model || !result.trained) return;
  update_model(folder, result.trained(), base_);
}

std::function<Model()> RunFolder::model_of(const BuiltTrial& trial) const {
  const LoadOptions options = load_options_for(trial.graph.model);
  return [folder = std::filesystem::absolute(folder_of(trial.index)), options,
          files = base_.files] { return load_model(folder, options, *files); };
}

void RunFolder::write_summary(const Results& results, const Findings& findings) {
  const auto start = std::chrono::steady_clock::now();
  // Those of an earlier winner must not outlast it.
  for (const auto& [name, text] : {std::pair(names::kDiagnostics, &findings.diagnostics),
                                   std::pair(names::kHeldOut, &findings.held_out),
                                   std::pair(names::kGroups, &findings.groups)}) {
    std::error_code ignored;
    if (!text->empty()) update_file(folder_ / name, *text);
    if (text->empty() && is_present(folder_ / names::kSummary))
      std::filesystem::remove(folder_ / name, ignored);
  }
  update_file(folder_ / names::kSummary, summary_json(results, configs_, findings));
  update_file(folder_ / names::kTable, summary_csv(results));
  // It grows with the trials, and must not take a growing share of the time.
  const auto now = std::chrono::steady_clock::now();
  next_summary_ = now + std::chrono::seconds(2) + 50 * (now - start);
}

void RunFolder::write_report() const { report(folder_); }

}  // namespace covey
