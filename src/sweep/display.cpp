#include "sweep/display.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/score_text.h"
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

/// Of groups, or of trials that are running.
template <class Labelled>
std::set<std::string> differing_keys(const std::vector<Labelled>& all) {
  std::set<std::string> keys;
  for (const Labelled& each : all) {
    for (const auto& [key, value] : each.settings) keys.insert(key);
  }
  std::erase_if(keys, [&](const std::string& key) {
    return std::ranges::all_of(all, [&](const Labelled& each) {
      return format_setting(each.settings, key) == format_setting(all[0].settings, key);
    });
  });
  return keys;
}

/// The ranking metric; and on the same data, the others that were asked for and the loss.
std::vector<std::string> shown_metrics(const Results& results) {
  std::vector<std::string> shown = {results.metric()};
  std::vector<std::string> others = results.outcome().asked_metrics;
  others.emplace_back("loss");
  for (const std::string& name : others) {
    const std::string full = shown[0].substr(0, shown[0].find('_') + 1) + name;
    if (std::ranges::count(shown, full) == 0) shown.push_back(full);
  }
  return shown;
}

std::string list_scores(const Metrics& scores) {
  std::vector<std::string> parts;
  for (const auto& [name, score] : scores) parts.push_back(name + " " + format_score(score));
  return join(parts);
}

std::string format_duration(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string time_left(std::int64_t samples, double samples_per_second) {
  return samples_per_second > 0 ? format_duration(static_cast<double>(samples) / samples_per_second)
                                : "-";
}

std::string bar_of(std::int64_t done, std::int64_t total) {
  constexpr std::int64_t kLength = 10;
  std::string bar(total > 0 ? kLength * std::min(done, total) / total : kLength, '#');
  bar.resize(kLength, '.');
  return bar;
}

/// At most `width` columns of it, so that it never wraps, and nothing that moves the cursor.
std::string fitted(std::string_view line, std::size_t width) {
  std::string text;
  std::size_t columns = 0;
  for (const char letter : line) {
    const auto byte = static_cast<unsigned char>(letter);
    // Characters of three bytes or more may be twice as wide.
    if ((byte & 0xC0U) != 0x80) columns += byte >= 0xE0 ? 2 : 1;
    if (columns > width) break;
    text += byte < ' ' ? '?' : letter;
  }
  return text;
}

TextRow row_of(const Group& group, const Results& results) {
  TextRow row;
  const auto failed = std::ranges::find_if(
      group.trials, [&](std::size_t index) { return results[index].status == Status::failed; });
  if (failed != group.trials.end()) return {"failed: " + results[*failed].error};
  if (!group.mean.empty()) {
    for (const std::string& metric : shown_metrics(results)) {
      if (!group.mean.contains(metric)) {
        row.emplace_back("-");
        continue;
      }
      row.push_back(format_score(group.mean.at(metric)));
      if (group.deviation.empty()) continue;
      const auto [mean, deviation] =
          format_spread(group.mean.at(metric), group.deviation.at(metric));
      row.back() = fmt::format("{} +- {}", mean, deviation);
    }
    if (group.trials.size() == 1)
      row.push_back(std::to_string(results[group.trials[0]].best_epoch));
  }
  if (!group.mean.empty() && !results.mix_scores().empty())
    row.push_back(group.share > 0 ? fmt::format("{:.0f}%", 100 * group.share) : "-");
  if (group.status != Status::done) row.push_back(to_string(group.status));
  return row;
}

}  // namespace

std::string trial_id(std::size_t index) { return fmt::format("{:04}", index); }

std::string describe_latest(const TrialResult& result) {
  std::string line = "trial " + trial_id(result.index);
  if (result.status == Status::failed) return fmt::format("{} failed: {}", line, result.error);
  if (result.status == Status::pruned)
    return fmt::format("{} pruned after epoch {}", line, result.history.size());
  if (result.history.empty()) return line;
  line += fmt::format(" epoch {}", result.history.back().epoch);
  for (const auto& [name, score] : result.history.back().metrics)
    line += fmt::format("  {} {}", name, format_score(score));
  return line;
}

std::string ids_of(const Group& group) {
  const std::string first = trial_id(group.trials.front());
  return group.trials.size() == 1 ? first : first + "-" + trial_id(group.trials.back());
}

std::string to_string(const Results& results) {
  const bool has_groups = results.groups().size() < results.size();
  const std::set<std::string> keys = differing_keys(results.groups());
  const std::vector<std::string> metrics = shown_metrics(results);
  std::vector<TextRow> rows = {{"rank", has_groups ? "trials" : "trial"}};
  rows[0].insert(rows[0].end(), keys.begin(), keys.end());
  rows[0].insert(rows[0].end(), metrics.begin(), metrics.end());
  if (!has_groups) rows[0].emplace_back("best_epoch");
  if (!results.mix_scores().empty()) rows[0].emplace_back("share");
  rows[0].emplace_back();
  for (const Group& group : results.groups()) {
    const bool is_ranked =
        group.status == Status::done ||
        (results.timed_out() && group.status == Status::unfinished && !group.mean.empty());
    TextRow row = {is_ranked ? std::to_string(rows.size()) : "-", ids_of(group)};
    for (const std::string& key : keys) row.push_back(format_setting(group.settings, key));
    std::ranges::move(row_of(group, results), std::back_inserter(row));
    rows.push_back(std::move(row));
  }
  std::string text = format_table(rows);
  if (const std::optional<double> baseline = results.baseline()) {
    text += fmt::format("Always guessing the majority or the mean scores {} in {}.\n",
                        format_score(*baseline), results.metric());
  }
  if (!results.mix_scores().empty())
    text += fmt::format("On all held-out samples, the mix has {}.\n",
                        list_scores(results.mix_scores()));
  for (const TrialResult& refit : results.refits()) {
    text += fmt::format("The refit of trial {} on all the data {}.\n", trial_id(refit.index),
                        refit.status == Status::failed
                            ? "failed: " + refit.error
                            : fmt::format("is {} after {}", to_string(refit.status),
                                          count_of(std::ssize(refit.history), "epoch")));
  }
  if (!results.test().empty())
    text += fmt::format("The winner has {}.\n", list_scores(results.test()));
  return text;
}

std::string to_string(const Progress& progress) {
  const auto samples = static_cast<double>(progress.samples);
  const auto total = static_cast<double>(progress.total_samples);
  std::string line =
      fmt::format("{:3.0f}%  {}/{} done", total > 0 ? std::floor(100 * samples / total) : 100,
                  progress.done, progress.trials);
  if (progress.pruned > 0) line += fmt::format(", {} pruned", progress.pruned);
  if (progress.failed > 0) line += fmt::format(", {} failed", progress.failed);
  if (const double speed = progress.samples_per_second; speed > 0) {
    line += fmt::format("  {} samples/s  ", with_commas(std::llround(speed)));
    line += samples < total ? time_left(progress.total_samples - progress.samples, speed) + " left"
                            : "in " + format_duration(progress.seconds);
  }
  if (progress.best)
    line += fmt::format("  best {} {}", progress.metric, format_score(*progress.best));
  return line;
}

std::string Progress::table(std::size_t width, std::size_t height) const {
  const std::set<std::string> keys = differing_keys(running);
  std::vector<TextRow> rows = {{"trial", "progress", "epoch", "loss", metric, "samples/s", "left"}};
  for (const std::string& key : keys) rows[0].push_back(key);
  // Beside the trials, there are the heading, the count of the others and the whole's line.
  const std::size_t shown = std::min(running.size(), std::max<std::size_t>(height, 3) - 3);
  for (const TrialProgress& trial : std::span(running).first(shown)) {
    TextRow& row = rows.emplace_back(
        TextRow{trial_id(trial.index), bar_of(trial.samples, trial.total_samples),
                fmt::format("{}/{}", trial.epoch, trial.epochs),
                trial.loss ? format_score(*trial.loss) : "-",
                trial.score ? format_score(*trial.score) : "-",
                with_commas(std::llround(trial.samples_per_second)),
                time_left(trial.total_samples - trial.samples, trial.samples_per_second)});
    for (const std::string& key : keys)
      row.push_back(fitted(format_setting(trial.settings, key), width));
  }
  std::string text = shown > 0 ? format_table(rows) : "";
  if (const std::size_t open = trials - done - failed - pruned; shown > 0 && open > shown)
    text += fmt::format("and {} more\n", open - shown);
  std::vector<std::string> lines = split(text + to_string(*this), '\n');
  for (std::string& line : lines) line = fitted(line, width);
  return join(lines, "\n");
}

}  // namespace covey
