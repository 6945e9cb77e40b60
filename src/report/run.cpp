#include "report/run.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <tuple>

#include "base/file.h"
#include "report/json_fields.h"

namespace covey::reporting {
namespace {

using formats::Json;
using Ids = std::vector<std::string>;

constexpr int kFormat = 2;
constexpr double kNoScore = std::numeric_limits<double>::quiet_NaN();

Scores scores_at(const Json& object, const char* key) {
  Scores scores;
  if (!has(object, key)) return scores;
  for (const auto& [name, score] : object.at(key).get_ref<const Json::object_t&>())
    scores[name] = number_from(score);
  return scores;
}

const Json::object_t& settings_in(const Json& entry) {
  return entry.at("settings").get_ref<const Json::object_t&>();
}

/// What the entries of trials and of groups both have.
Row row_from(const Json& entry) {
  Row row{.status = entry.at("status").get<std::string>()};
  if (std::ranges::count(kStatuses, row.status) == 0)
    fail<DataError>("the file is damaged: \"{}\" is no trial's status", row.status);
  for (const auto& [key, value] : settings_in(entry)) {
    row.settings[key] = {
        .text = value.is_string() ? value.get<std::string>() : formats::write_json(value),
        .number = value.is_number() ? std::optional(value.get<double>()) : std::nullopt};
  }
  return row;
}

Row trial_row(const Json& entry) {
  const std::string id = entry.at("id").get<std::string>();
  if (id.empty() || id.find_first_not_of("0123456789") != std::string::npos)
    fail<DataError>("the file is damaged: \"{}\" is no trial's id", id);
  Row row = row_from(entry);
  row.scores = scores_at(entry, "metrics");
  row.trials.push_back({.id = id,
                        .status = row.status,
                        .repeat = count_at(entry, "repeat"),
                        .fold = count_at(entry, "fold"),
                        .epochs = count_at(entry, "epochs"),
                        .best_epoch = count_at(entry, "best_epoch"),
                        .error = optional_at<std::string>(entry, "error").value_or("")});
  return row;
}

std::vector<Row> rows_from(const Json& summary) {
  std::map<std::string, Row> ungrouped;
  for (const Json& entry : list_at(summary, "trials")) {
    Row row = trial_row(entry);
    const std::string id = row.trials[0].id;
    if (!ungrouped.emplace(id, std::move(row)).second)
      fail<DataError>("the file is damaged: it lists trial {} twice", id);
  }
  std::vector<Row> rows;
  if (has(summary, "groups")) {
    for (const Json& entry : list_at(summary, "groups")) {
      Row& row = rows.emplace_back(row_from(entry));
      row.scores = scores_at(entry, "mean");
      row.deviations = scores_at(entry, "deviation");
      for (const std::string& id : entry.at("trials").get<Ids>()) {
        const auto member = ungrouped.extract(id);
        if (!member)
          fail<DataError>("the file is damaged: a group's trial \"{}\" is unknown or taken", id);
        row.trials.push_back(member.mapped().trials[0]);
      }
      if (row.trials.empty()) fail<DataError>("the file is damaged: a group has no trials");
    }
  }
  for (auto& [id, row] : ungrouped) rows.push_back(std::move(row));
  return rows;
}

/// Rows that the file's ranking lacks follow it, by status and then by score.
void rank(Run& run, const Ids& ranking) {
  std::map<std::string_view, std::size_t> places;
  for (const std::string& id : ranking) places.emplace(id, places.size());
  const auto order_of = [&](const Row& row) {
    std::size_t place = ranking.size();
    for (const TrialRecord& trial : row.trials) {
      if (const auto found = places.find(trial.id); found != places.end())
        place = std::min(place, found->second);
    }
    const double score = score_in(row.scores, run.metric) * (run.maximizes ? -1 : 1);
    return std::tuple(place, !row.is_winner, std::ranges::find(kStatuses, row.status),
                      std::isnan(score) ? std::numeric_limits<double>::infinity() : score);
  };
  std::ranges::stable_sort(run.rows, {}, order_of);
}

void mark_winner(std::vector<Row>& rows, const std::string& best) {
  const auto winner = std::ranges::find_if(
      rows, [&](const Row& row) { return std::ranges::count(row.trials, best, &TrialRecord::id); });
  if (winner == rows.end())
    fail<DataError>("the file is damaged: its winner \"{}\" is not among its trials", best);
  winner->is_winner = true;
}

/// Also gives each row the sum of its trials' shares.
Mix read_mix(const Json& entry, std::vector<Row>& rows) {
  std::map<std::string_view, Row*> row_of;
  for (Row& row : rows) {
    for (const TrialRecord& trial : row.trials) row_of[trial.id] = &row;
  }
  Mix mix{.scores = scores_at(entry, "scores")};
  for (const auto& [id, share] : scores_at(entry, "shares")) {
    const auto found = row_of.find(id);
    if (found == row_of.end())
      fail<DataError>("the file is damaged: its mix's trial \"{}\" is not among its trials", id);
    // A sum of parts may round to a little over 1.
    if (std::isnan(share) || share < 0 || share > 1.001)
      fail<DataError>("the file is damaged: trial {} has a share of {} in its mix", id, share);
    found->second->share += share;
    if (share > 0) mix.trials.push_back(id);
  }
  if (mix.trials.empty()) fail<DataError>("the file is damaged: its mix has no trials");
  return mix;
}

std::vector<std::string> setting_keys_from(const Json& summary) {
  std::vector<std::string> keys;
  std::set<std::string_view> seen;
  for (const Json& entry : list_at(summary, has(summary, "groups") ? "groups" : "trials")) {
    for (const auto& [key, value] : settings_in(entry)) {
      if (seen.insert(key).second) keys.push_back(key);
    }
  }
  return keys;
}

ConfusionCounts confusion_from(const Json& entry) {
  ConfusionCounts confusion{.data = entry.at("data").get<std::string>(),
                            .classes = entry.at("classes").get<std::vector<std::string>>()};
  for (const Json& line : list_at(entry, "counts")) {
    std::vector<std::int64_t>& counts = confusion.counts.emplace_back();
    for (const Json& count : line) counts.push_back(count_from(count));
  }
  const std::size_t size = confusion.classes.size();
  if (confusion.counts.size() != size ||
      std::ranges::any_of(confusion.counts, [&](const auto& row) { return row.size() != size; }))
    fail<DataError>("the file is damaged: its confusion matrix is not {0} by {0}", size);
  return confusion;
}

PerGroup per_group_from(const Json& entry) {
  const auto count = [&](const char* status) { return count_from(entry.at("counts").at(status)); };
  const auto list = [&](const char* key) {
    std::vector<GroupRecord> groups;
    for (const Json& group : list_at(entry, key)) {
      groups.push_back({group.at("name"), group.at("status") == "own",
                        count_from(group.at("train_samples")),
                        count_from(group.at("validation_samples")), group.at("metric"),
                        number_from(group.at("common_score")), number_from(group.at("score")),
                        number_from(group.at("gain")), group.at("error")});
    }
    return groups;
  };
  return {count("own"),        count("no_better"), count("too_small"), count("failed"),
          count("unfinished"), list("best"),       list("failed")};
}

/// For a file that does not give its goal.
bool is_an_error(std::string_view metric) {
  return std::ranges::any_of(std::array{"loss", "mse", "mae"},
                             [&](const char* name) { return metric.ends_with(name); });
}

Run run_from(const Json& summary) {
  formats::require_format(summary, kFormat);
  Run run{.metric = summary.at("metric").get<std::string>(),
          .baseline = optional_at<double>(summary, "baseline"),
          .test = scores_at(summary, "test"),
          .is_grouped = has(summary, "groups"),
          .rows = rows_from(summary),
          .setting_keys = setting_keys_from(summary)};
  const auto goal = optional_at<std::string>(summary, "goal");
  run.maximizes = goal ? *goal == "maximize" : !is_an_error(run.metric);
  if (has(summary, "confusion")) run.confusion = confusion_from(summary.at("confusion"));
  if (const auto best = optional_at<std::string>(summary, "best")) mark_winner(run.rows, *best);
  if (has(summary, "mix")) run.mix = read_mix(summary.at("mix"), run.rows);
  if (has(summary, "per")) run.per = per_group_from(summary.at("per"));
  if (has(summary, "refit")) {
    const Json::array_t& refits = list_at(summary, "refit");
    run.is_refitted = !refits.empty() && std::ranges::all_of(refits, [](const Json& refit) {
      return refit.at("status") == "done";
    });
  }
  rank(run, optional_at<Ids>(summary, "ranking").value_or(Ids()));
  return run;
}

}  // namespace

double score_in(const Scores& scores, const std::string& metric) {
  const auto found = scores.find(metric);
  return found == scores.end() ? kNoScore : found->second;
}

std::string read_text(const std::filesystem::path& path) {
  // The parser refuses such bytes, and the writer replaces them.
  return Json::parse(formats::write_json(read_file(path))).get<std::string>();
}

Run read_run(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "results.json";
  if (!is_present(path)) {
    fail<MissingFileError>("{}: there is no such file; a report needs the folder of a run",
                           path.string());
  }
  const std::string text = read_text(path);
  return at_place(path.string(), [&] { return formats::read_json(text, run_from); });
}

}  // namespace covey::reporting
