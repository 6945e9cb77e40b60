#include "report/html.h"

#include <fmt/core.h>

#include <cmath>
#include <cstdlib>

#include "base/score_text.h"
#include "base/wording.h"

namespace covey::reporting {

std::string escape(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    const int code = static_cast<unsigned char>(letter);
    if (letter == '&') {
      html += "&amp;";
    } else if (letter == '<') {
      html += "&lt;";
    } else if (letter == '>') {
      html += "&gt;";
    } else if (letter == '"') {
      html += "&quot;";
    } else if (letter == '\'') {
      html += "&#39;";
    } else if (code < ' ' && letter != '\n' && letter != '\t') {
      constexpr int kControlPictures = 0x2400;
      html += fmt::format("&#{};", kControlPictures + code);
    } else {
      html += letter;
    }
  }
  return html;
}

std::string score_text(double score) { return std::isnan(score) ? "NaN" : format_score(score); }

std::string score_html(const Row& row, const std::string& metric) {
  const double score = score_in(row.scores, metric);
  const double deviation = score_in(row.deviations, metric);
  if (std::isnan(score) || std::isnan(deviation)) return score_text(score);
  const auto [mean_text, deviation_text] = format_spread(score, deviation);
  return fmt::format("{} <small>± {}</small>", mean_text, deviation_text);
}

std::string percent_text(double share) {
  return std::isnan(share) ? "–" : fmt::format("{:.1f}%", 100 * share);
}

std::string probability_text(double probability) {
  return std::isnan(probability) ? "–" : fmt::format("{:.4g}", probability);
}

std::string ids_text(const Row& row) {
  const auto number_of = [](const std::string& id) {
    return std::strtoull(id.c_str(), nullptr, 10);
  };
  std::vector<std::string> ids;
  bool is_run = row.trials.size() > 1;
  for (const TrialRecord& trial : row.trials) {
    is_run = is_run && (ids.empty() || number_of(trial.id) == number_of(ids.back()) + 1);
    ids.push_back(trial.id);
  }
  return is_run ? ids.front() + "–" + ids.back() : join(ids);
}

std::string short_text(const SettingValue& value) {
  const bool is_fraction = value.number && *value.number != std::floor(*value.number);
  return is_fraction ? fmt::format("{:.6g}", *value.number) : value.text;
}

}  // namespace covey::reporting
