#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/wording.h"
#include "report/html.h"
#include "report/influence.h"
#include "report/sections.h"

namespace covey::reporting {
namespace {

constexpr std::size_t kColumnsShown = 20;

/// All losses end at the fourth digit of the `largest`, since their noise is much the same.
std::string loss_text(double loss, double largest) {
  if (std::isnan(loss) || largest < 1e-4 || largest >= 1e6) return score_text(loss);
  const int decimals = std::max(3 - static_cast<int>(std::floor(std::log10(largest))), 0);
  const bool rounds_to_zero = std::abs(loss) < 0.5 * std::pow(10.0, -decimals);
  return fmt::format("{:.{}f}", rounds_to_zero ? 0.0 : loss, decimals);
}

/// A bar from zero to `loss`, on an axis from `low` to `high`.
std::string bar_html(double loss, double low, double high) {
  if (std::isnan(loss) || loss == 0) return "";
  return fmt::format(R"(<div class="{}" style="--start:{:.4f};--length:{:.4f}"></div>)",
                     loss > 0 ? "done" : "pruned", (std::min(loss, 0.0) - low) / (high - low),
                     std::abs(loss) / (high - low));
}

std::string bar_row(std::string_view name, std::string_view number, std::string_view bar) {
  return fmt::format("<tr><th scope=\"row\"><bdi>{}</bdi></th><td>{}</td><td>{}</td></tr>\n",
                     escape(name), number, bar);
}

std::string bars_html(std::span<const ColumnImportance> columns) {
  double low = 0;
  double high = 0;
  for (const ColumnImportance& column : columns) {
    low = std::fmin(low, column.loss);
    high = std::fmax(high, column.loss);
  }
  std::string html = "<table><tbody>\n";
  for (const auto& [name, loss] : columns) {
    html += bar_row(name, loss_text(loss, std::max(high, -low)), bar_html(loss, low, high));
  }
  return html + "</tbody></table>\n";
}

}  // namespace

std::string importance_html(const Diagnostics& diagnostics) {
  const Importance& importance = diagnostics.importance;
  const std::span<const ColumnImportance> columns = importance.columns;
  if (columns.empty()) return "";
  std::string html = fmt::format(
      "<section id=\"importance\" class=\"bars\">\n<h2>Importance of columns</h2>\n"
      "<p class=\"note\">How much worse the winner's {} gets when a column is shuffled{}. Columns "
      "that say the same can hide each other's importance.</p>\n",
      escape(importance.metric),
      importance.rows ? ", on " + count_of(*importance.rows, "row") : "");
  html += bars_html(columns.first(std::min(columns.size(), kColumnsShown)));
  if (columns.size() > kColumnsShown) {
    html += fmt::format("<p class=\"note\">And {}; <code>covey explain</code> lists all.</p>\n",
                        count_of(std::ssize(columns.subspan(kColumnsShown)), "more column"));
  }
  return html + "</section>";
}

std::string influence_html(const Run& run, const std::string& name) {
  const std::vector<Influence> influences = influences_in(run);
  if (influences.empty()) return "";
  std::string html = fmt::format(
      "<section class=\"influence bars\">\n<h2>Settings that mattered most{}</h2>\n"
      "<p class=\"note\">How much of the ranking each explains by itself, beyond what chance "
      "would. Settings that only matter together, or that vary together, are not told apart.</p>\n"
      "<table><tbody>\n",
      name.empty() ? "" : " in " + escape(name));
  for (const auto& [key, share] : influences)
    html += bar_row(key, percent_text(share), bar_html(share, 0, 1));
  return html + "</tbody></table>\n</section>";
}

}  // namespace covey::reporting
