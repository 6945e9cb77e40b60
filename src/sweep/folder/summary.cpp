#include "sweep/folder/summary.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/wording.h"
#include "formats/csv.h"
#include "formats/json.h"
#include "nn/goal.h"
#include "sweep/display.h"
#include "sweep/winning_trials.h"

namespace covey {
namespace {

using formats::Json;

Json settings_in(const TrialResult& result, const TrialConfig* config) {
  if (config != nullptr) return config->settings();
  Json settings = Json::object();
  for (const auto& [key, value] : result.settings)
    settings[key] = std::visit([](const auto& each) { return Json(each); }, value);
  return settings;
}

Json list_ids(const std::vector<std::size_t>& trials) {
  Json ids = Json::array();
  for (const std::size_t index : trials) ids.push_back(trial_id(index));
  return ids;
}

Json to_json(const TrialResult& result, const TrialConfig* config) {
  Json trial = {{"id", trial_id(result.index)},
                {"status", to_string(result.status)},
                {"settings", settings_in(result, config)}};
  if (result.repeat) trial["repeat"] = *result.repeat;
  if (result.fold) trial["fold"] = *result.fold;
  trial["epochs"] = result.history.size();
  trial["steps"] = result.history.empty() ? 0 : result.history.back().steps;
  trial["best_epoch"] = result.best_epoch > 0 ? Json(result.best_epoch) : Json();
  trial["metrics"] = result.metrics;
  trial["error"] = result.status == Status::failed ? Json(result.error) : Json();
  return trial;
}

Json list_refits(const detail::Outcome& outcome) {
  Json list = Json::array();
  for (const TrialResult& result : outcome.refits) {
    Json refit = to_json(result, nullptr);
    refit.erase("settings");
    refit["id"] = trial_id(list.size());
    refit["of"] = trial_id(result.index);
    if (!outcome.refit_shares.empty()) refit["share"] = outcome.refit_shares[list.size()];
    list.push_back(std::move(refit));
  }
  return list;
}

std::string cell_of(const Metrics& metrics, const std::string& name) {
  const auto found = metrics.find(name);
  return found == metrics.end() || std::isnan(found->second) ? ""
                                                             : fmt::format("{}", found->second);
}

std::string cell_of(const Settings& settings, const std::string& key) {
  if (!settings.contains(key)) return "";
  return std::visit([](const auto& value) { return fmt::format("{}", value); }, settings.at(key));
}

}  // namespace

std::string summary_json(const Results& results,
                         const std::vector<std::shared_ptr<const TrialConfig>>& configs,
                         const Findings& findings) {
  const bool has_winner = results.has_winner();
  const std::optional<double> baseline = results.baseline();
  const std::vector<double>& shares = results.outcome().shares;
  Json summary = {{"format", shares.empty() && !results.outcome().wants_refit ? 1 : kSummaryFormat},
                  {"metric", results.metric()},
                  {"goal", name_of(nn::kGoals, results.goal())},
                  {"best", has_winner ? Json(trial_id(results.best().index)) : Json()},
                  {"winner", has_winner ? list_ids(winning_trials(results)) : Json::array()},
                  {"baseline", baseline ? Json(*baseline) : Json()},
                  {"timed_out", results.timed_out()},
                  {"test", results.test().empty() ? Json() : Json(results.test())},
                  {"ranking", list_ids(results.ranking())},
                  {"trials", Json::array()}};
  for (const TrialResult& result : results)
    summary["trials"].push_back(to_json(result, configs[result.index].get()));
  if (results.groups().size() < results.size()) {
    for (const Group& group : results.groups()) {
      const std::size_t first = group.trials[0];
      summary["groups"].push_back({{"trials", list_ids(group.trials)},
                                   {"status", to_string(group.status)},
                                   {"settings", settings_in(results[first], configs[first].get())},
                                   {"mean", group.mean},
                                   {"deviation", group.deviation}});
    }
  }
  if (!shares.empty()) {
    summary["mix"]["scores"] = results.mix_scores();
    for (const std::size_t index : winning_trials(results))
      summary["mix"]["shares"][trial_id(index)] = shares[index];
  }
  if (results.outcome().wants_refit) summary["refit"] = list_refits(results.outcome());
  if (!findings.group_summary.empty()) summary["per"] = Json::parse(findings.group_summary);
  summary["confusion"] = nullptr;
  if (const std::optional<Confusion>& confusion = findings.confusion) {
    summary["confusion"] = {
        {"data", confusion->data}, {"classes", confusion->classes}, {"counts", confusion->counts}};
  }
  return formats::write_json(summary, 2) + "\n";
}

std::string summary_csv(const Results& results) {
  std::set<std::string> keys;
  std::set<std::string> metrics;
  for (const TrialResult& result : results) {
    for (const auto& [key, value] : result.settings) keys.insert(key);
    for (const auto& [name, score] : result.metrics) metrics.insert(name);
  }
  const std::size_t group_size = results.size() / results.groups().size();
  std::string text;
  for (std::size_t place = 0; place < results.size(); ++place) {
    const TrialResult& trial = results[results.ranking()[place]];
    const Group& group = results.groups()[place / group_size];
    std::vector<std::string> header;
    std::vector<std::string> row;
    const auto add = [&](const std::string& name, const std::string& cell) {
      if (place == 0) header.push_back(formats::csv_cell(name));
      row.push_back(formats::csv_cell(cell));
    };
    add("id", trial_id(trial.index));
    add("status", to_string(trial.status));
    for (const std::string& key : keys) add(key, cell_of(trial.settings, key));
    if (trial.repeat) add("repeat", std::to_string(*trial.repeat));
    if (trial.fold) add("fold", std::to_string(*trial.fold));
    add("epochs_trained", std::to_string(trial.history.size()));
    add("best_epoch", trial.best_epoch > 0 ? std::to_string(trial.best_epoch) : "");
    for (const std::string& name : metrics) add(name, cell_of(trial.metrics, name));
    if (group_size > 1) {
      add("mean_" + results.metric(), cell_of(group.mean, results.metric()));
      add("deviation_" + results.metric(), cell_of(group.deviation, results.metric()));
    }
    if (!results.mix_scores().empty())
      add("share", fmt::format("{}", results.outcome().shares[trial.index]));
    add("error", trial.error);
    text += (place == 0 ? join(header, ",") + "\n" : "") + join(row, ",") + "\n";
  }
  return text;
}

}  // namespace covey
