#include <fmt/core.h>

#include <algorithm>
#include <span>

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

/// The rows that have a share in the mix, largest first.
std::vector<const Row*> rows_in_mix(const Run& run) {
  std::vector<const Row*> rows;
  for (const Row& row : run.rows) {
    if (row.share > 0) rows.push_back(&row);
  }
  std::ranges::stable_sort(rows, std::greater(), &Row::share);
  return rows;
}

std::string mix_heading(const Run& run) {
  const std::vector<std::string>& trials = run.mix->trials;
  if (trials.size() == 1) return fmt::format("Trial {} wins", trials[0]);
  return fmt::format(
      "A mix of {}{} wins", count_of(std::ssize(trials), "trial"),
      run.is_grouped ? " from " + count_of(std::ssize(rows_in_mix(run)), "setting") : "");
}

/// The value of the run's only key, such as "name", or else the row's trials.
std::string name_html(const Run& run, const Row& row) {
  if (run.setting_keys.size() == 1 && row.settings.size() == 1) {
    const auto& [key, value] = *row.settings.begin();
    return escape(value.number ? key + " " + short_text(value) : value.text);
  }
  return (row.trials.size() == 1 ? "trial " : "trials ") + ids_text(row);
}

std::string shares_html(const Run& run) {
  constexpr std::size_t kMostListed = 8;
  const std::vector<const Row*> rows = rows_in_mix(run);
  const std::span listed = std::span(rows).first(std::min(rows.size(), kMostListed));
  std::string html = "<p id=\"shares\" class=\"facts\"><i>Shares in the mix:</i>";
  for (const Row* row : listed) {
    html += fmt::format(" <span><bdi>{}</bdi> <b>{}</b></span>", name_html(run, *row),
                        percent_text(row->share));
  }
  if (rows.size() > listed.size())
    html += fmt::format(" <i>and {} more</i>", with_commas(std::ssize(rows) - std::ssize(listed)));
  return html + "</p>\n";
}

/// One of the mix's scores, above that of the `best` row, which may be null.
std::string mix_card(const Run& run, const Row* best, const std::string& metric) {
  const double score = score_in(run.mix->scores, metric);
  std::vector<std::string> notes;
  if (best != nullptr && best->scores.contains(metric))
    notes.push_back("best setting: " + score_html(*best, metric));
  if (metric == run.metric && run.baseline) notes.push_back(baseline_note(run, score));
  return score_card(metric, score_text(score), join(notes, "<br>"));
}

/// The ranking metric's comes first, so that each card stands below the mix's of the same metric.
std::string test_cards(const Run& run) {
  const std::string first = "test_" + run.metric.substr(run.metric.find('_') + 1);
  std::string html;
  for (const auto& [name, score] : run.test)
    html.insert(name == first ? 0 : html.size(), score_card(name, score_text(score)));
  return html;
}

std::string mix_html(const Run& run, const Row* best) {
  std::string html = shares_html(run) + "<dl id=\"scores\" class=\"cards\">\n";
  html += mix_card(run, best, run.metric);
  for (const auto& [name, score] : run.mix->scores) {
    if (name != run.metric) html += mix_card(run, best, name);
  }
  html += "</dl>\n";
  if (!run.test.empty()) html += "<dl id=\"test\" class=\"cards\">\n" + test_cards(run) + "</dl>\n";
  return html;
}

}  // namespace

std::string overview_html(const Run& run) {
  const auto found = std::ranges::find_if(run.rows, &Row::is_winner);
  const Row* best = found == run.rows.end() ? nullptr : &*found;
  const std::string counts =
      counts_html(run) +
      (run.is_refitted ? "<p id=\"refit\" class=\"note\">The run's model is this winner, trained "
                         "again on all the data. Only test scores are of that model.</p>\n"
                       : "");
  if (run.mix)
    return fmt::format("<h1>{}</h1>\n{}{}", mix_heading(run), counts, mix_html(run, best));
  return fmt::format("<h1>{}</h1>\n{}{}", heading_of(best), counts,
                     best != nullptr ? winner_html(run, *best) : "");
}

}  // namespace covey::reporting
