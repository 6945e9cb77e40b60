#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/wording.h"
#include "report/html.h"
#include "report/sections.h"

namespace covey::reporting {
namespace {

/// With more, cells are too small for their numbers.
constexpr std::size_t kMostRoomyClasses = 24;

std::int64_t sum(const std::vector<std::int64_t>& counts) {
  return std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
}

std::string percent(std::int64_t part, std::int64_t whole) {
  if (whole == 0) return "–";
  return percent_text(static_cast<double>(part) / static_cast<double>(whole));
}

/// Shaded by the share of its row, so that rare classes show as clearly as common ones.
std::string cell_html(std::int64_t count, std::int64_t row_total, bool is_hit) {
  if (count == 0) return "<td>0</td>";
  const double share = static_cast<double>(count) / static_cast<double>(row_total);
  return fmt::format(R"(<td class="{}" style="--share:{:.3f}">{}</td>)", is_hit ? "hit" : "miss",
                     share, with_commas(count));
}

std::string matrix_html(const ConfusionCounts& confusion) {
  const std::size_t size = confusion.classes.size();
  const bool has_short_names = std::ranges::all_of(
      confusion.classes, [](const std::string& name) { return name.size() <= 4; });
  std::string html =
      fmt::format(R"(<table class="{}"><thead><tr><th class="corner">predicted →<br>actual ↓</th>)",
                  size > kMostRoomyClasses ? "dense turned" : (has_short_names ? "" : "turned"));
  for (const std::string& name : confusion.classes)
    html += fmt::format("<th scope=\"col\"><span>{}</span></th>", escape(name));
  html += "<th scope=\"col\" class=\"rate\">recall</th></tr></thead>\n<tbody>\n";
  std::vector<std::int64_t> predictions(size);
  for (std::size_t actual = 0; actual < size; ++actual) {
    const std::vector<std::int64_t>& counts = confusion.counts[actual];
    const std::int64_t total = sum(counts);
    html += fmt::format("<tr><th scope=\"row\"><span>{}</span></th>",
                        escape(confusion.classes[actual]));
    for (std::size_t predicted = 0; predicted < size; ++predicted) {
      html += cell_html(counts[predicted], total, predicted == actual);
      predictions[predicted] += counts[predicted];
    }
    html += fmt::format("<td class=\"rate\">{}</td></tr>\n", percent(counts[actual], total));
  }
  html += "</tbody>\n<tfoot><tr><th scope=\"row\" class=\"rate\">precision</th>";
  for (std::size_t i = 0; i < size; ++i)
    html += fmt::format("<td>{}</td>", percent(confusion.counts[i][i], predictions[i]));
  return html + "</tr></tfoot></table>";
}

std::string mistakes_html(const ConfusionCounts& confusion) {
  constexpr std::size_t kMostListed = 10;
  struct Mistake {
    std::int64_t count;
    std::size_t actual;
    std::size_t predicted;
  };
  std::vector<Mistake> mistakes;
  for (std::size_t actual = 0; actual < confusion.classes.size(); ++actual) {
    for (std::size_t predicted = 0; predicted < confusion.classes.size(); ++predicted) {
      const std::int64_t count = confusion.counts[actual][predicted];
      if (actual != predicted && count > 0) mistakes.push_back({count, actual, predicted});
    }
  }
  if (mistakes.empty()) return "";
  std::ranges::stable_sort(mistakes, std::greater(), &Mistake::count);
  mistakes.resize(std::min(mistakes.size(), kMostListed));
  std::string html = "<div id=\"mistakes\"><h3>Commonest mistakes</h3><ul>\n";
  for (const auto& [count, actual, predicted] : mistakes) {
    html += fmt::format(
        "<li><b>{}</b><span><bdi>{}</bdi> <i>taken for</i> <bdi>{}</bdi></span><i>{}</i></li>\n",
        with_commas(count), escape(confusion.classes[actual]), escape(confusion.classes[predicted]),
        percent(count, sum(confusion.counts[actual])));
  }
  return html + "</ul></div>";
}

}  // namespace

std::string confusion_html(const Run& run) {
  if (!run.confusion) return "";
  std::int64_t total = 0;
  for (const auto& counts : run.confusion->counts) total += sum(counts);
  return fmt::format(
      "<section id=\"confusion\">\n<h2>Confusion matrix</h2>\n"
      "<p class=\"note\">The winner on {} of {} data. Shades are shares of the actual class.</p>\n"
      "<div class=\"beside\"><div class=\"scroll\" tabindex=\"0\">{}</div>\n{}</div>\n</section>",
      count_of(total, "sample"), escape(run.confusion->data), matrix_html(*run.confusion),
      mistakes_html(*run.confusion));
}

}  // namespace covey::reporting
