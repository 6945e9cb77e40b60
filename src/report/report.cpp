#include "report/report.h"

#include <map>

#include "report/comparison.h"
#include "report/html.h"
#include "report/page_files.h"
#include "report/sections.h"

namespace covey {
namespace reporting {
namespace {

/// Replaces each "{{name}}" in one pass, so that what is put in is never searched for more.
std::string fill(std::string_view page, const std::map<std::string_view, std::string>& slots) {
  std::string text;
  for (std::size_t open = page.find("{{"); open != std::string_view::npos; open = page.find("{{")) {
    const std::size_t close = page.find("}}", open);
    text += page.substr(0, open);
    text += slots.at(page.substr(open + 2, close - open - 2));
    page.remove_prefix(close + 2);
  }
  text += page;
  return text;
}

std::string framed(std::string title, std::string body, std::string data, std::string_view script) {
  return fill(kFrameHtml, {{"title", std::move(title)},
                           {"style", std::string(kPageStyle)},
                           {"body", std::move(body)},
                           {"data", std::move(data)},
                           {"script", std::string(kChartScript).append(script)}});
}

std::string render(const Comparison& comparison) {
  std::string body = fill(kComparisonHtml, {{"winners", winners_html(comparison)},
                                            {"differences", differences_html(comparison)},
                                            {"influences", influences_html(comparison)},
                                            {"curve_notes", curve_notes_html(comparison.curves)}});
  return framed("runs side by side", std::move(body),
                chart_data(comparison.winners, comparison.curves, {}), kComparisonScript);
}

std::string render(const std::filesystem::path& folder) {
  const Run run = read_run(folder);
  const Curves curves = read_curves(folder, run);
  const Diagnostics diagnostics = read_diagnostics(folder);
  std::string body = fill(kPageHtml, {{"metric", escape(run.metric)},
                                      {"overview", overview_html(run)},
                                      {"ranking", ranking_html(run)},
                                      {"groups", groups_html(run)},
                                      {"classes", classes_html(diagnostics)},
                                      {"targets", targets_html(diagnostics)},
                                      {"importance", importance_html(diagnostics)},
                                      {"influence", influence_html(run)},
                                      {"curve_notes", curve_notes_html(curves)},
                                      {"confusion", confusion_html(run)},
                                      {"failures", failures_html(run)}});
  return framed(escape(run.metric), std::move(body), chart_data(run, curves, diagnostics),
                kPageScript);
}

}  // namespace
}  // namespace reporting

std::string render_report(const std::filesystem::path& run_folder) {
  return reporting::render(run_folder);
}

std::string render_comparison(const std::vector<std::filesystem::path>& run_folders,
                              const FactsOf& facts_of) {
  return reporting::render(reporting::read_comparison(run_folders, facts_of));
}

}  // namespace covey
