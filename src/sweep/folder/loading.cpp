// What can be had from a run folder, while its run lives or after.

#include "sweep/folder/loading.h"

#include <set>

#include "base/bounds.h"
#include "base/file.h"
#include "base/wording.h"
#include "covey/train.h"
#include "formats/json.h"
#include "models/model_files.h"
#include "models/ready/sources.h"
#include "report/report.h"
#include "sweep/folder/manifest.h"
#include "sweep/folder/names.h"
#include "sweep/folder/summary.h"

namespace covey {
namespace {

using formats::Json;
using Ids = std::vector<std::string>;

/// Some of a run's trials, with a share for each if they are a mix.
struct Chosen {
  Ids ids;
  std::vector<double> shares = {};
  /// The folder that has them, within the run's.
  std::filesystem::path within = folder_names::kTrials;
};

using Choose = std::function<Chosen(const Json& summary)>;

Chosen refits_of(const Json& list) {
  Chosen refits{.within = std::filesystem::path(folder_names::kRefit) / folder_names::kTrials};
  for (const Json& refit : list) {
    if (refit.at("status") == "failed")
      fail<DataError>("the winner's refit failed: {}", refit.at("error").get<std::string>());
    if (refit.at("status") != "done") continue;
    refits.ids.push_back(refit.at("id"));
    if (refit.contains("share")) refits.shares.push_back(refit.at("share"));
  }
  if (refits.ids.empty() || refits.ids.size() < list.size()) {
    fail<DataError>(
        "the winner's refit has not finished; resume the run, or give the folder of a trial");
  }
  return refits;
}

Chosen winner_of(const Json& summary) {
  if (summary.at("best").is_null()) {
    fail<DataError>(
        "the run has no winner, since none of its trials is done; resume it, or give the folder of "
        "a trial that has a model so far");
  }
  if (summary.contains("refit")) return refits_of(summary.at("refit"));
  const Ids winner = summary.value("winner", Ids());
  if (!summary.contains("mix") || winner.empty())
    return {winner.size() > 1 ? winner : Ids{summary.at("best").get<std::string>()}};
  Chosen mix{winner};
  for (const std::string& id : winner) mix.shares.push_back(summary.at("mix").at("shares").at(id));
  return mix;
}

/// As `Results::ensemble` picks them.
Chosen best_of(const Json& summary, std::int64_t count) {
  std::set<std::string> finished;
  for (const Json& trial : summary.at("trials")) {
    const Json& status = trial.at("status");
    if (!trial.at("best_epoch").is_null() && status != "failed" &&
        (status != "unfinished" || summary.at("timed_out").get<bool>()))
      finished.insert(trial.at("id").get<std::string>());
  }
  Ids ids = summary.at("ranking").get<Ids>();
  std::erase_if(ids, [&](const std::string& id) { return !finished.contains(id); });
  if (count > std::ssize(ids)) {
    fail<ArgumentError>("an ensemble of {} needs more than the {} that the run has finished", count,
                        count_of(std::ssize(ids), "trial"));
  }
  ids.resize(count);
  return {ids};
}

Chosen find_trials(const std::filesystem::path& folder, const Choose& choose_ids) {
  const std::filesystem::path path = folder / folder_names::kSummary;
  if (!is_present(folder)) fail<MissingFileError>("{}: there is no such folder", folder.string());
  if (!std::filesystem::is_directory(folder)) {
    fail<MissingFileError>("{}: is a file, but a run or a model is a folder", folder.string());
  }
  if (!is_present(path)) {
    fail<MissingFileError>("{}: holds no run and no model; a trial has its model once it is done",
                           folder.string());
  }
  Chosen chosen = at_place(path.string(), [&] {
    return formats::read_json(read_file(path), [&](const Json& summary) {
      formats::require_format(summary, kSummaryFormat);
      return choose_ids(summary);
    });
  });
  for (const std::string& id : chosen.ids) {
    if (id.empty() || id.find_first_not_of("0123456789") != std::string::npos)
      fail<DataError>("{}: the file is damaged: \"{}\" is no trial's id", path.string(), id);
  }
  return chosen;
}

Model load_trials(const std::filesystem::path& folder, const LoadOptions& options,
                  const Choose& choose_ids) {
  const Chosen chosen = find_trials(folder, choose_ids);
  std::vector<Model> models;
  formats::BaseFiles files;
  for (const std::string& id : chosen.ids)
    models.push_back(load_model(folder / chosen.within / id, options, files));
  return at_place(folder.string(), [&] {
    return chosen.shares.empty() ? Model::average(models) : Model::mix(models, chosen.shares);
  });
}

/// All that decided the weights of a run's trial, but for what only chose among the trials.
TrialFacts facts_of(const std::filesystem::path& folder, const std::string& id) {
  const std::filesystem::path path = folder / folder_names::kManifest;
  const Manifest manifest =
      at_place(path.string(), [&] { return Manifest::decode(read_file(path)); });
  const std::size_t trial = std::strtoull(id.c_str(), nullptr, 10);
  if (trial >= manifest.trials.size())
    fail<DataError>("{}: the file is damaged: it lacks trial {}", path.string(), id);
  TrialFacts facts = manifest.trials[trial].identity;
  std::erase_if(facts, [](const auto& entry) {
    return entry.first.starts_with("sweep.grid.") || entry.first.starts_with("sweep.random.") ||
           entry.first == kGraphKey;
  });
  facts[facts.contains("batch_size") ? "epochs" : "train.epochs"] =
      std::to_string(manifest.trials[trial].epochs);
  return facts;
}

}  // namespace

std::filesystem::path winner_or_itself(const std::filesystem::path& path) {
  if (!is_present(path / folder_names::kSummary)) return path;
  const Chosen winner = find_trials(path, winner_of);
  return path / winner.within / winner.ids.front();
}

Model load(const std::filesystem::path& folder, const LoadOptions& options) {
  if (models::names_pretrained_network(folder)) return models::Pretrained(folder).model();
  return holds_model(folder) ? Model::load(folder, options)
                             : load_trials(folder, options, winner_of);
}

Model load_ensemble(const std::filesystem::path& folder, std::int64_t count,
                    const LoadOptions& options) {
  kCount.check("the size of an ensemble", count);
  if (holds_model(folder))
    fail<ArgumentError>("{}: holds one model, and an ensemble needs a run folder", folder.string());
  return load_trials(folder, options, [&](const Json& summary) { return best_of(summary, count); });
}

std::filesystem::path report(const std::filesystem::path& folder) {
  std::filesystem::path path = folder / folder_names::kReport;
  update_file(path, render_report(folder));
  return path;
}

std::filesystem::path report(const std::vector<std::filesystem::path>& folders,
                             const std::filesystem::path& out) {
  if (folders.empty()) fail<ArgumentError>("a report needs one run folder or more");
  if (out.extension() != ".html")
    fail<ArgumentError>("{}: a report's name must end in .html", out.string());
  update_file(
      out, folders.size() == 1 ? render_report(folders[0]) : render_comparison(folders, facts_of));
  return out;
}

}  // namespace covey
