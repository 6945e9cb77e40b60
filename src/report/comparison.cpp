#include "report/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/wording.h"
#include "formats/json.h"
#include "report/html.h"
#include "report/sections.h"

namespace covey::reporting {
namespace {

using Runs = std::vector<ComparedRun>;

constexpr const char* kNoValue = "–";

ComparedRun read_compared(const std::filesystem::path& folder, const FactsOf& facts_of) {
  // Writing replaces the bytes of a name that are not UTF-8.
  ComparedRun compared{formats::Json::parse(formats::write_json(folder.string())),
                       read_run(folder)};
  const auto best = std::ranges::find_if(compared.run.rows, &Row::is_winner);
  if (best == compared.run.rows.end()) return compared;
  compared.best = *best;
  compared.facts = facts_of(folder, best->trials[0].id);
  for (const auto& [key, value] : best->settings) compared.facts.emplace(key, value.text);
  return compared;
}

/// A line of a table, with the markup that `cell_of` gives for each run.
std::string line_html(std::string_view name, const Runs& runs, const auto& cell_of) {
  std::string html = fmt::format(R"(<tr><th scope="row">{}</th>)", escape(name));
  for (const ComparedRun& each : runs) html += fmt::format("<td>{}</td>", cell_of(each));
  return html + "</tr>\n";
}

std::string table_of_runs(const Runs& runs, const std::string& lines) {
  std::string html = "<div class=\"scroll\"><table>\n<thead><tr><td></td>";
  for (const ComparedRun& each : runs)
    html += fmt::format(R"(<th scope="col"><bdi>{}</bdi></th>)", escape(each.name));
  return html + "</tr></thead>\n<tbody>\n" + lines + "</tbody></table></div>\n";
}

std::string fact_of(const ComparedRun& compared, const std::string& key) {
  const auto found = compared.facts.find(key);
  return found == compared.facts.end() ? kNoValue : found->second;
}

/// Among the runs that have a winner.
bool differs(const Runs& runs, const std::string& key) {
  std::set<std::string> values;
  for (const ComparedRun& each : runs) {
    if (each.best.is_winner) values.insert(fact_of(each, key));
  }
  return values.size() > 1;
}

/// A mix's own, or else the best setting's; and those on the test data.
Scores winning_scores(const ComparedRun& compared) {
  Scores scores = compared.run.mix ? compared.run.mix->scores : compared.best.scores;
  scores.insert(compared.run.test.begin(), compared.run.test.end());
  return scores;
}

std::string winner_text(const ComparedRun& compared) {
  if (!compared.best.is_winner) return "none yet";
  const Run& run = compared.run;
  const std::string trials =
      run.mix ? "a mix of " + count_of(std::ssize(run.mix->trials), "trial")
              : (compared.best.trials.size() == 1 ? "trial " : "trials ") + ids_text(compared.best);
  return run.is_refitted ? trials + ", refitted" : trials;
}

/// Why the scores that rank cannot be set against each other; empty if they can.
std::string obstacle_in(const Runs& runs) {
  for (const ComparedRun& each : runs) {
    if (each.run.metric != runs[0].run.metric || each.run.maximizes != runs[0].run.maximizes)
      return "The runs rank by different metrics or goals, so none is marked as the best.";
  }
  const bool is_on_training = runs[0].run.metric.starts_with("train_");
  if (differs(runs, is_on_training ? "the training data" : "the validation data"))
    return "The winners were scored on samples that differ or are coded differently, so none is "
           "marked as the best.";
  return "";
}

/// NaN if no run has a winner.
double best_score(const Runs& runs) {
  double best = NAN;
  for (const ComparedRun& each : runs) {
    const double score = score_in(winning_scores(each), each.run.metric);
    best = each.run.maximizes ? std::fmax(best, score) : std::fmin(best, score);
  }
  return best;
}

std::string score_line(const Runs& runs, const std::string& metric, double marked) {
  return line_html(metric, runs, [&](const ComparedRun& each) -> std::string {
    const Scores scores = winning_scores(each);
    if (!scores.contains(metric)) return kNoValue;
    const std::string html = each.run.mix || each.run.test.contains(metric)
                                 ? score_text(scores.at(metric))
                                 : score_html(each.best, metric);
    return scores.at(metric) == marked ? "<span class=\"winner\">" + html + "</span>" : html;
  });
}

}  // namespace

Comparison read_comparison(const std::vector<std::filesystem::path>& folders,
                           const FactsOf& facts_of) {
  Comparison comparison{.winners = {.setting_keys = {"run"}}};
  Curves& all = comparison.curves;
  for (const std::filesystem::path& folder : folders) {
    const ComparedRun& compared = comparison.runs.emplace_back(read_compared(folder, facts_of));
    if (!compared.best.is_winner) continue;
    Curves own = read_curves(folder, {.rows = {compared.best}});
    for (Curve& curve : own.curves) {
      curve.row = comparison.winners.rows.size();
      all.curves.push_back(std::move(curve));
    }
    for (const std::string& id : own.lost) all.lost.push_back(id + " of " + compared.name);
    all.lacks_epochs = all.lacks_epochs || own.lacks_epochs;
    Row& row = comparison.winners.rows.emplace_back(compared.best);
    row.settings = {{"run", {compared.name, std::nullopt}}};
    row.is_winner = false;  // Or all would have the winner's colour.
  }
  comparison.winners.metric = comparison.runs[0].run.metric;
  return comparison;
}

std::string winners_html(const Comparison& comparison) {
  const Runs& runs = comparison.runs;
  const std::string& first = runs[0].run.metric;
  const std::string obstacle = obstacle_in(runs);
  std::string lines = line_html("winner", runs, winner_text);
  lines += line_html("settings tried", runs, [](const ComparedRun& each) {
    return with_commas(std::ssize(each.run.rows));
  });
  lines +=
      line_html("ranked by", runs, [](const ComparedRun& each) { return escape(each.run.metric); });
  lines += score_line(runs, first, obstacle.empty() ? best_score(runs) : NAN);
  Scores any;
  for (const ComparedRun& each : runs) any.merge(winning_scores(each));
  for (const auto& [metric, score] : any) {
    if (metric != first) lines += score_line(runs, metric, NAN);
  }
  return (obstacle.empty() ? "" : "<p class=\"warning\">" + obstacle + "</p>\n") +
         table_of_runs(runs, lines);
}

std::string differences_html(const Comparison& comparison) {
  const Runs& runs = comparison.runs;
  TrialFacts any;
  for (const ComparedRun& each : runs) any.insert(each.facts.begin(), each.facts.end());
  std::string lines;
  for (const auto& fact : any) {
    const std::string& key = fact.first;
    if (!differs(runs, key)) continue;
    lines +=
        line_html(key, runs, [&](const ComparedRun& each) { return escape(fact_of(each, key)); });
  }
  if (lines.empty()) return "<p class=\"note\">No two winners differ in a setting.</p>\n";
  return "<p class=\"note\">Of each run's best setting, swept or not.</p>\n" +
         table_of_runs(runs, lines);
}

std::string influences_html(const Comparison& comparison) {
  std::string html;
  for (const ComparedRun& each : comparison.runs) html += influence_html(each.run, each.name);
  return html;
}

}  // namespace covey::reporting
