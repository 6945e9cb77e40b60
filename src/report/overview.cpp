#include <fmt/core.h>

#include <algorithm>

#include "base/wording.h"
#include "report/html.h"
#include "report/sections.h"

namespace covey::reporting {
namespace {

std::string counts_html(const Run& run) {
  std::map<std::string_view, std::int64_t> counts;
  std::int64_t total = 0;
  for (const Row& row : run.rows) {
    for (const TrialRecord& trial : row.trials) ++counts[trial.status];
    total += std::ssize(row.trials);
  }
  std::string html = "<p id=\"counts\">" + count_of(total, "trial");
  if (run.is_grouped) html += " of " + count_of(std::ssize(run.rows), "setting");
  for (const std::string_view status : kStatuses) {
    if (counts[status] == 0) continue;
    html += fmt::format(R"( <span class="status {0}">{1} {0}</span>)", status,
                        with_commas(counts[status]));
  }
  return html + "</p>\n";
}

std::string heading_of(const Row* winner) {
  if (winner == nullptr) return "No winner, since no trial is done";
  const char* form = winner->trials.size() == 1 ? "Trial {} wins" : "The average of trials {} wins";
  return fmt::format(fmt::runtime(form), ids_text(*winner));
}

std::string score_card(std::string_view name, std::string_view score, std::string_view note = "") {
  return fmt::format("<div><dt>{}</dt><dd>{}</dd><dd class=\"note\">{}</dd></div>\n", escape(name),
                     score, note);
}

std::string baseline_note(const Run& run, double score) {
  if (!run.baseline) return "";
  const bool is_no_better = run.maximizes ? score <= *run.baseline : score >= *run.baseline;
  return fmt::format("{} {} for guessing the majority or the mean",
                     is_no_better ? "<b class=\"warning\">no better</b> than" : "against",
                     score_text(*run.baseline));
}

std::string winner_html(const Run& run, const Row& winner) {
  std::string html = "<div id=\"winner\">\n<dl id=\"scores\">\n";
  html += score_card(run.metric, score_html(winner, run.metric),
                     baseline_note(run, score_in(winner.scores, run.metric)));
  for (const auto& [name, score] : run.test) html += score_card(name, score_text(score));
  html += "</dl>\n<dl id=\"choice\">\n";
  for (const std::string& key : run.setting_keys) {
    // In full, since these are the values that people copy.
    if (const auto found = winner.settings.find(key); found != winner.settings.end())
      html += fmt::format("<dt>{}</dt><dd>{}</dd>\n", escape(key), escape(found->second.text));
  }
  return html + "</dl>\n</div>\n";
}

}  // namespace

std::string overview_html(const Run& run) {
  const auto found = std::ranges::find_if(run.rows, &Row::is_winner);
  const Row* winner = found == run.rows.end() ? nullptr : &*found;
  return fmt::format("<h1>{}</h1>\n{}{}", heading_of(winner), counts_html(run),
                     winner != nullptr ? winner_html(run, *winner) : "");
}

}  // namespace covey::reporting
