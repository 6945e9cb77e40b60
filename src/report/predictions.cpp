#include <fmt/core.h>

#include <cmath>

#include "base/wording.h"
#include "report/html.h"
#include "report/sections.h"

// page/predictions.js draws the charts into the empty elements of class "charts".

namespace covey::reporting {
namespace {

constexpr const char* kNeedsScript =
    "<noscript><p class=\"note\">The charts need JavaScript.</p></noscript>\n";

/// As in "The winner on 891 rows of test data."
std::string subject_html(const Diagnostics& diagnostics) {
  return fmt::format("The winner on {}{} data{}.",
                     diagnostics.rows ? count_of(*diagnostics.rows, "row") + " of " : "",
                     escape(diagnostics.data),
                     diagnostics.is_weighted ? ", with the rows' weights" : "");
}

std::string thresholds_html(const std::vector<ThresholdScores>& thresholds) {
  if (thresholds.empty()) return "";
  std::string html =
      "<table class=\"numbers\"><caption>Thresholds <i>on the probability</i></caption>\n"
      "<thead><tr>";
  for (const char* name : {"threshold", "flagged", "precision", "recall", "specificity", "F1"})
    html += fmt::format("<th scope=\"col\">{}</th>", name);
  html += "</tr></thead>\n<tbody>\n";
  for (const ThresholdScores& row : thresholds) {
    html += fmt::format("<tr><th scope=\"row\">{}</th>", probability_text(row.threshold));
    for (const double share : {row.flagged, row.precision, row.recall, row.specificity})
      html += fmt::format("<td>{}</td>", percent_text(share));
    html += std::isnan(row.f1) ? "<td>–</td>" : fmt::format("<td>{:.3f}</td>", row.f1);
    html += "</tr>\n";
  }
  return html + "</tbody></table>";
}

std::string class_html(const ClassDiagnostics& entry) {
  return fmt::format(
      "<div class=\"class\">\n<p class=\"facts\"><b><bdi>{}</bdi></b> "
      "<span><i>share of rows</i> {}</span> <span><i>ROC AUC</i> {}</span> "
      "<span><i>average precision</i> {}</span></p>\n"
      "<div class=\"with-table\"><div class=\"charts\"></div>{}</div>\n</div>\n",
      escape(entry.name), percent_text(entry.share), score_text(entry.roc_auc),
      score_text(entry.average_precision), thresholds_html(entry.thresholds));
}

std::string quantiles_html(const std::vector<QuantileCoverage>& quantiles) {
  if (quantiles.empty()) return "";
  std::string html =
      "<table class=\"numbers\" id=\"quantiles\">"
      "<caption>Quantiles <i>and the rows at or below them</i></caption>\n"
      "<thead><tr><th scope=\"col\">quantile</th><th scope=\"col\">expected</th>"
      "<th scope=\"col\">found</th></tr></thead>\n<tbody>\n";
  for (const auto& [quantile, below] : quantiles) {
    html += fmt::format("<tr><th scope=\"row\">{}</th><td>{}</td><td>{}</td></tr>\n",
                        probability_text(quantile), percent_text(quantile), percent_text(below));
  }
  return html + "</tbody></table>";
}

}  // namespace

std::string classes_html(const Diagnostics& diagnostics) {
  if (diagnostics.classes.empty()) return "";
  std::string html = fmt::format(
      "<section id=\"classes\">\n<h2>Probabilities and thresholds</h2>\n"
      "<p class=\"note\">{}{} A row is flagged if its probability reaches the threshold.</p>\n{}",
      subject_html(diagnostics),
      diagnostics.classes.size() > 1 ? " Each class is set against the rest." : "", kNeedsScript);
  for (const ClassDiagnostics& entry : diagnostics.classes) html += class_html(entry);
  return html + "</section>";
}

std::string targets_html(const Diagnostics& diagnostics) {
  if (diagnostics.targets.empty() && diagnostics.quantiles.empty()) return "";
  const bool has_charts = !diagnostics.targets.empty();
  std::string note = subject_html(diagnostics);
  if (has_charts) {
    const std::int64_t drawn = std::ssize(diagnostics.targets[0].points);
    if (drawn < diagnostics.rows.value_or(0))
      note += fmt::format(" The charts show {} of them.", with_commas(drawn));
    note += " A residual is the actual value minus the predicted one.";
  }
  return fmt::format(
      "<section id=\"targets\">\n<h2>Predictions</h2>\n<p class=\"note\">{}</p>\n{}"
      "<div class=\"with-table\">{}{}</div>\n</section>",
      note, has_charts ? kNeedsScript : "", has_charts ? "<div class=\"charts\"></div>" : "",
      quantiles_html(diagnostics.quantiles));
}

}  // namespace covey::reporting
