#include <fmt/core.h>

#include "base/wording.h"
#include "report/html.h"
#include "report/sections.h"

namespace covey::reporting {
namespace {

std::string ranking_of(const std::vector<GroupRecord>& groups, const std::string& metric) {
  std::string html = fmt::format(
      "<div class=\"scroll\" tabindex=\"0\"><table "
      "class=\"numbers\">\n<thead><tr><th>group</th><th>model</th>"
      "<th>training samples</th><th>validation samples</th><th>common {0}</th><th>its {0}</th>"
      "<th>gain</th></tr></thead>\n<tbody>\n",
      escape(metric));
  for (const GroupRecord& group : groups) {
    html += fmt::format(
        "<tr><th "
        "scope=\"row\"><bdi>{}</bdi></th><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</"
        "td><td>{}</td></tr>\n",
        escape(group.name), group.has_own ? "own" : "common", with_commas(group.train_samples),
        with_commas(group.validation_samples), score_text(group.common_score),
        score_text(group.score), score_text(group.gain));
  }
  return html + "</tbody></table></div>\n";
}

}  // namespace

std::string groups_html(const Run& run) {
  if (!run.per) return "";
  const auto& [own, no_better, too_small, failed, unfinished, best, failures] = *run.per;
  std::string html = fmt::format(
      "<section id=\"groups\">\n<h2>Groups, by their gain over the common model</h2>\n"
      "<p class=\"note\">With a model of their own: {}. With the common one: {} that did no "
      "better, {} too small, {} failed{}. A group's validation samples also chose its weights, so "
      "they flatter its gain. The ranking's validation scores are of all groups, and its training "
      "scores and the curves are the common model's. <code>groups.csv</code> lists every group."
      "</p>\n",
      with_commas(own), with_commas(no_better), with_commas(too_small), with_commas(failed),
      unfinished > 0 ? fmt::format(", {} unfinished", with_commas(unfinished)) : "");
  if (!best.empty()) html += ranking_of(best, best[0].metric);
  if (!failures.empty()) {
    html += "<h3>Failed groups</h3>\n<dl class=\"scroll\" tabindex=\"0\">\n";
    for (const GroupRecord& group : failures)
      html += fmt::format("<dt><bdi>{}</bdi></dt><dd>{}</dd>\n", escape(group.name),
                          escape(group.error));
    html += "</dl>\n";
  }
  return html + "</section>";
}

}  // namespace covey::reporting
