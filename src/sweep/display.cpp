#include "sweep/display.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text_table.h"
#include "base/wording.h"

namespace covey {
namespace {

std::string format_setting(const Settings& settings, const std::string& key) {
  const auto found = settings.find(key);
  if (found == settings.end()) return "-";
  if (const auto* number = std::get_if<double>(&found->second))
    return fmt::format("{:.6g}", *number);
  return std::visit([](const auto& value) { return fmt::format("{}", value); }, found->second);
}

std::set<std::string> differing_keys(const Results& results) {
  std::set<std::string> keys;
  for (const TrialResult& result : results) {
    for (const auto& [key, value] : result.settings) keys.insert(key);
  }
  std::erase_if(keys, [&](const std::string& key) {
    return std::ranges::all_of(results, [&](const TrialResult& result) {
      return format_setting(result.settings, key) == format_setting(results[0].settings, key);
    });
  });
  return keys;
}

/// The ranking metric, and the loss on the same data.
std::vector<std::string> shown_metrics(const std::string& metric) {
  const std::string loss = metric.substr(0, metric.find('_')) + "_loss";
  return metric == loss ? std::vector{metric} : std::vector{metric, loss};
}

std::string format_duration(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

}  // namespace

std::string trial_id(std::size_t index) { return fmt::format("{:04}", index); }

std::string format_score(double score) {
  const double size = std::abs(score);
  return size == 0 || (size >= 0.01 && size < 1e5) ? fmt::format("{:.4f}", score)
                                                   : fmt::format("{:.4g}", score);
}

std::string describe_latest(const TrialResult& result) {
  std::string line = "trial " + trial_id(result.index);
  if (result.status == Status::failed) return fmt::format("{} failed: {}", line, result.error);
  if (result.history.empty()) return line;
  line += fmt::format(" epoch {}", result.history.back().epoch);
  for (const auto& [name, score] : result.history.back().metrics)
    line += fmt::format("  {} {}", name, format_score(score));
  return line;
}

std::string to_string(const Results& results) {
  const std::set<std::string> keys = differing_keys(results);
  const std::vector<std::string> metrics = shown_metrics(results.metric());
  std::vector<TextRow> rows = {{"rank", "trial"}};
  rows[0].insert(rows[0].end(), keys.begin(), keys.end());
  rows[0].insert(rows[0].end(), metrics.begin(), metrics.end());
  rows[0].insert(rows[0].end(), {"best_epoch", ""});
  for (const std::size_t index : results.ranking()) {
    const TrialResult& result = results[index];
    TextRow row = {result.status == Status::done ? std::to_string(rows.size()) : "-",
                   trial_id(index)};
    for (const std::string& key : keys) row.push_back(format_setting(result.settings, key));
    if (result.trained) {
      for (const std::string& metric : metrics)
        row.push_back(format_score(result.metrics.at(metric)));
      row.push_back(std::to_string(result.best_epoch));
    }
    if (result.status == Status::failed) row.push_back("failed: " + result.error);
    if (result.status == Status::unfinished) row.emplace_back("unfinished");
    rows.push_back(std::move(row));
  }
  std::string text = format_table(rows);
  if (const std::optional<double> baseline = results.baseline()) {
    text += fmt::format("Always guessing the majority or the mean scores {}.\n",
                        format_score(*baseline));
  }
  return text;
}

std::string to_string(const Progress& progress) {
  const auto samples = static_cast<double>(progress.samples);
  const auto total = static_cast<double>(progress.total_samples);
  std::string line =
      fmt::format("{:3.0f}%  {}/{} done", total > 0 ? std::floor(100 * samples / total) : 100,
                  progress.done, progress.trials);
  if (progress.failed > 0) line += fmt::format(", {} failed", progress.failed);
  if (samples > 0 && progress.seconds > 0) {
    line += fmt::format("  {} samples/s  ", with_commas(std::llround(samples / progress.seconds)));
    line += samples < total
                ? format_duration((total - samples) / samples * progress.seconds) + " left"
                : "in " + format_duration(progress.seconds);
  }
  if (progress.best)
    line += fmt::format("  best {} {}", progress.metric, format_score(*progress.best));
  return line;
}

}  // namespace covey
