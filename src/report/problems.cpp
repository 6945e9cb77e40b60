#include <fmt/core.h>

#include <algorithm>

#include "base/wording.h"
#include "report/html.h"
#include "report/sections.h"

namespace covey::reporting {
namespace {

std::string list_of_trials(std::span<const std::string> ids) {
  constexpr std::size_t kMostListed = 20;
  std::string text = ids.size() == 1 ? "trial " : "trials ";
  text += join(ids.first(std::min(ids.size(), kMostListed)));
  if (ids.size() > kMostListed)
    text += fmt::format(" and {} more", with_commas(std::ssize(ids.subspan(kMostListed))));
  return text;
}

}  // namespace

std::string curve_notes_html(const Curves& curves) {
  std::string html;
  if (!curves.lost.empty()) {
    html += fmt::format(
        "<p class=\"warning\">No curve for {}, whose metrics.jsonl is missing or damaged.</p>\n",
        list_of_trials(curves.lost));
  }
  if (curves.lacks_trials) {
    html += fmt::format("<p class=\"note\">Only the best {} have curves here.</p>\n",
                        count_of(std::ssize(curves.curves), "trial"));
  }
  if (curves.lacks_epochs)
    html += "<p class=\"note\">Long curves skip epochs, but never their best or last.</p>\n";
  return html;
}

std::string failures_html(const Run& run) {
  // One bad value tends to fail many trials with the same words.
  std::map<std::string_view, std::vector<std::string>> by_error;
  for (const Row& row : run.rows) {
    for (const TrialRecord& trial : row.trials) {
      if (trial.status == "failed") by_error[trial.error].push_back(trial.id);
    }
  }
  if (by_error.empty()) return "";
  std::string html =
      "<section id=\"failures\">\n<h2>Failed trials</h2>\n<dl class=\"scroll\" tabindex=\"0\">\n";
  for (const auto& [error, ids] : by_error)
    html += fmt::format("<dt>{}</dt><dd>{}</dd>\n", list_of_trials(ids), escape(error));
  return html + "</dl>\n</section>";
}

}  // namespace covey::reporting
