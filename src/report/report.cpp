#include "report/report.h"

#include <map>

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

std::string render(const std::filesystem::path& folder) {
  const Run run = read_run(folder);
  const Curves curves = read_curves(folder, run);
  const Diagnostics diagnostics = read_diagnostics(folder);
  return fill(kPageHtml, {{"style", std::string(kPageStyle)},
                          {"script", std::string(kPageScript)},
                          {"metric", escape(run.metric)},
                          {"overview", overview_html(run)},
                          {"ranking", ranking_html(run)},
                          {"classes", classes_html(diagnostics)},
                          {"targets", targets_html(diagnostics)},
                          {"importance", importance_html(diagnostics)},
                          {"curve_notes", curve_notes_html(curves)},
                          {"confusion", confusion_html(run)},
                          {"failures", failures_html(run)},
                          {"data", chart_data(run, curves, diagnostics)}});
}

}  // namespace
}  // namespace reporting

std::string render_report(const std::filesystem::path& run_folder) {
  return reporting::render(run_folder);
}

}  // namespace covey
