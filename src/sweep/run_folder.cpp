#include "sweep/run_folder.h"

#include <algorithm>

#include "base/file.h"
#include "covey/train.h"
#include "formats/json.h"
#include "models/model_files.h"
#include "sweep/display.h"

namespace covey {
namespace {

using formats::Json;

constexpr int kFormat = 1;
constexpr const char* kSummaryName = "results.json";
constexpr const char* kTrialsName = "trials";

[[noreturn]] void refuse_taken(const std::filesystem::path& folder) {
  fail<ArgumentError>(
      "{}: already holds a run, which is never overwritten; choose another folder, or remove this "
      "one",
      folder.string());
}

Json to_json(const config::Item& item) {
  return std::visit(
      []<class T>(const T& value) {
        Json json;
        if constexpr (std::is_same_v<T, config::Array>) {
          json = Json::array();
          for (const config::Item& element : value) json.push_back(to_json(element));
        } else if constexpr (std::is_same_v<T, config::Table>) {
          json = Json::object();
          for (const config::Entry& entry : value) json[entry.key] = to_json(entry.item);
        } else {
          json = value;
        }
        return json;
      },
      item.value);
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

std::string winner_of(const Json& summary) {
  formats::require_format(summary, kFormat);
  if (summary.at("best").is_null())
    fail<DataError>("the run has no winner, since none of its trials is done");
  std::string id = summary.at("best").get<std::string>();
  if (id.empty() || id.find_first_not_of("0123456789") != std::string::npos) {
    fail<DataError>("the file is damaged: \"{}\" is no trial's id", id);
  }
  return id;
}

}  // namespace

void RunFolder::require_free(const std::filesystem::path& folder) {
  if (folder.empty()) fail<ArgumentError>("the run folder's path is empty");
  if (is_present(folder) && !is_folder(folder))
    fail<ArgumentError>("{}: is a file, and a run needs a folder", folder.string());
  if (is_present(folder / kSummaryName) || is_present(folder / kTrialsName)) refuse_taken(folder);
}

RunFolder::RunFolder(std::filesystem::path folder, std::vector<Description> trials,
                     const Results& results)
    : folder_(std::move(folder)), trials_(std::move(trials)) {
  make_folder(folder_);
  // Of two runs that start at once, only one can make this folder.
  if (!make_folder(folder_ / kTrialsName)) refuse_taken(folder_);
  try {
    write_summary(results);
  } catch (const WriteError&) {
    std::error_code ignored;
    std::filesystem::remove(folder_ / kTrialsName, ignored);
    throw;
  }
}

std::filesystem::path RunFolder::folder_of(std::size_t index) {
  std::filesystem::path folder = folder_ / kTrialsName / trial_id(index);
  if (started_.insert(index).second) {
    make_folder(folder);
    write_file(folder / "config.toml", trials_[index].config_text);
  }
  return folder;
}

void RunFolder::record(const TrialResult& result) {
  const std::filesystem::path folder = folder_of(result.index);
  write_file(folder / "metrics.jsonl", history_lines(result.history));
  if (result.status == Status::done) result.model().save(folder);
  summary_is_stale_ = summary_is_stale_ || result.status != Status::unfinished;
}

bool RunFolder::summary_is_due() const {
  return summary_is_stale_ &&
         std::chrono::steady_clock::now() > summary_time_ + std::chrono::seconds(2);
}

void RunFolder::write_summary(const Results& results) {
  Json summary = {
      {"format", kFormat}, {"metric", results.metric()}, {"best", nullptr}, {"baseline", nullptr}};
  if (std::ranges::count(results, Status::done, &TrialResult::status) > 0)
    summary["best"] = trial_id(results.best().index);
  if (const std::optional<double> baseline = results.baseline()) summary["baseline"] = *baseline;
  for (const TrialResult& result : results) {
    summary["trials"].push_back(
        {{"id", trial_id(result.index)},
         {"status", to_string(result.status)},
         {"settings", to_json(trials_[result.index].settings)},
         {"best_epoch", result.best_epoch > 0 ? Json(result.best_epoch) : Json()},
         {"metrics", result.metrics},
         {"error", result.status == Status::failed ? Json(result.error) : Json()}});
  }
  write_file(folder_ / kSummaryName, formats::write_json(summary, 2) + "\n");
  summary_is_stale_ = false;
  summary_time_ = std::chrono::steady_clock::now();
}

void RunFolder::finish(const Results& results) {
  for (const TrialResult& result : results) {
    if (result.status == Status::unfinished && result.trained)
      result.trained->save(folder_of(result.index));
  }
  write_summary(results);
}

Model load(const std::filesystem::path& folder, const LoadOptions& options) {
  if (holds_model(folder)) return Model::load(folder, options);
  const std::filesystem::path summary = folder / kSummaryName;
  if (!is_present(folder)) fail<MissingFileError>("{}: there is no such folder", folder.string());
  if (!is_present(summary)) {
    fail<MissingFileError>(
        "{}: is neither a run folder nor one with a model, as that of a trial that is done",
        folder.string());
  }
  const std::string id =
      at_place(summary.string(), [&] { return formats::read_json(read_file(summary), winner_of); });
  return Model::load(folder / kTrialsName / id, options);
}

}  // namespace covey
