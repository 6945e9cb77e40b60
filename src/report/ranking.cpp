#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/wording.h"
#include "report/html.h"
#include "report/sections.h"

namespace covey::reporting {
namespace {

/// page/page.css hides the rows after these until asked, since laying them out takes seconds.
constexpr std::int64_t kRowsShown = 1'000;

constexpr const char* kEmptyCell = "<td></td>";

/// The ranking metric, then the others on its data, then the rest.
std::vector<std::string> metrics_of(const Run& run) {
  std::set<std::string> others;
  for (const Row& row : run.rows) {
    for (const auto& [name, score] : row.scores) others.insert(name);
  }
  others.erase(run.metric);
  std::vector<std::string> metrics = {run.metric};
  metrics.insert(metrics.end(), others.begin(), others.end());
  const std::string data = run.metric.substr(0, run.metric.find('_'));
  std::ranges::stable_partition(metrics,
                                [&](const std::string& name) { return name.starts_with(data); });
  return metrics;
}

/// Whether the table needs its compact style to fit a window of 1,300 pixels.
bool is_crowded(const Run& run, std::size_t metrics) {
  // Beside the columns that every table has, there is room for this many of about 90 pixels. A
  // deviation takes as much as a column.
  constexpr std::size_t kRoom = 9;
  return run.setting_keys.size() + metrics * (run.is_grouped ? 2 : 1) > kRoom;
}

/// Escaped text that may wrap after any of `marks`, so that many columns fit.
std::string wrapping_html(std::string_view text, std::string_view marks) {
  std::string html;
  for (const char letter : escape(text)) {
    html += letter;
    if (marks.find(letter) != std::string_view::npos) html += "<wbr>";
  }
  return html;
}

/// `kind` is "higher" or "lower" for a column that decides the winner, and tells how a first click
/// sorts.
std::string heading(std::string_view name, std::string_view kind = "") {
  return fmt::format(R"(<th scope="col" class="{}"><button>{}</button></th>)", kind,
                     wrapping_html(name, "._"));
}

/// The exact number comes along for sorting.
std::string number_cell(double number, std::string_view html) {
  if (std::isnan(number)) return fmt::format("<td data-value>{}</td>", html);
  return fmt::format("<td data-value=\"{}\">{}</td>", number, html);
}

std::string count_cell(std::optional<std::int64_t> count) {
  return count ? number_cell(static_cast<double>(*count), with_commas(*count)) : kEmptyCell;
}

std::string setting_cell(const Row& row, const std::string& key) {
  const auto found = row.settings.find(key);
  if (found == row.settings.end()) return kEmptyCell;
  const SettingValue& value = found->second;
  if (value.number) return number_cell(*value.number, short_text(value));
  constexpr std::size_t kLongestUnbroken = 12;
  return fmt::format("<td class=\"text\">{}</td>",
                     wrapping_html(value.text, value.text.size() > kLongestUnbroken ? "_,:/" : ""));
}

std::string share_cell(const Row& row) {
  return number_cell(row.share, row.share > 0 ? "<b>" + percent_text(row.share) + "</b>" : "–");
}

std::string head_html(const Run& run, const std::vector<std::string>& metrics) {
  std::string html = R"(<tr><th scope="col" aria-sort="ascending"><button>rank</button></th>)";
  html += heading(run.is_grouped ? "trials" : "trial") + heading("status");
  if (run.mix) html += heading("share", "higher");
  for (const std::string& key : run.setting_keys) html += heading(key);
  for (const std::string& metric : metrics)
    html += heading(metric, metric != run.metric ? "" : run.maximizes ? "higher" : "lower");
  if (!run.is_grouped) html += heading("best epoch");
  return html + heading("epochs") + "</tr>";
}

std::string row_html(const Run& run, std::size_t place, const std::vector<std::string>& metrics) {
  const Row& row = run.rows[place];
  const bool wins = run.mix ? row.share > 0 : row.is_winner;
  std::string html = wins ? "<tr class=\"winner\">" : "<tr>";
  html += number_cell(static_cast<double>(place + 1),
                      row.status == "done" ? std::to_string(place + 1) : "–");
  html += fmt::format(R"(<td>{0}</td><td><span class="status {1}">{1}</span></td>)", ids_text(row),
                      row.status);
  if (run.mix) html += share_cell(row);
  for (const std::string& key : run.setting_keys) html += setting_cell(row, key);
  for (const std::string& metric : metrics) {
    html += row.scores.contains(metric)
                ? number_cell(row.scores.at(metric), score_html(row, metric))
                : kEmptyCell;
  }
  if (!run.is_grouped) html += count_cell(row.trials[0].best_epoch);
  html += count_cell(std::ranges::max(row.trials, {}, &TrialRecord::epochs).epochs);
  return html + "</tr>\n";
}

}  // namespace

std::string ranking_html(const Run& run) {
  const std::vector<std::string> metrics = metrics_of(run);
  std::string html = fmt::format(
      "<p class=\"note\">By {} at each trial's best epoch; {} is better.{}{}</p>\n",
      escape(run.metric), run.maximizes ? "higher" : "lower",
      run.is_grouped ? " Scores are the mean ± the deviation over a setting's trials." : "",
      run.mix ? " Shaded rows have a share in the mix." : "");
  if (std::ssize(run.rows) > kRowsShown) {
    html += fmt::format(
        "<label><input type=\"checkbox\" id=\"all-rows\"> Show all {}, not the first {}</label>\n",
        count_of(std::ssize(run.rows), "row"), with_commas(kRowsShown));
  }
  html += fmt::format("<div class=\"scroll\"><table{}>\n<thead>{}</thead>\n<tbody>\n",
                      is_crowded(run, metrics.size()) ? " class=\"compact\"" : "",
                      head_html(run, metrics));
  for (std::size_t place = 0; place < run.rows.size(); ++place)
    html += row_html(run, place, metrics);
  return html + "</tbody>\n</table></div>";
}

}  // namespace covey::reporting
