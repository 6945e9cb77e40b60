#include "sweep/group_findings.h"

#include <algorithm>
#include <cmath>

#include "base/wording.h"
#include "formats/csv.h"
#include "formats/json.h"
#include "models/route.h"

namespace covey {
namespace {

using formats::Json;

std::string to_csv(const std::vector<GroupResult>& groups) {
  const auto cell = [](double number) {
    return std::isnan(number) ? "" : fmt::format("{}", number);
  };
  std::string text = fmt::format(
      "group,status,train_samples,validation_samples,best_epoch,common_{0},{0},gain,error\n",
      groups[0].metric);
  for (const GroupResult& group : groups) {
    text += fmt::format("{},{},{},{},{},{},{},{},{}\n", formats::csv_cell(group.name),
                        name_of_choice(group.status), group.train_samples, group.validation_samples,
                        group.best_epoch, cell(group.common_score), cell(group.score),
                        cell(group.gain), formats::csv_cell(group.error));
  }
  return text;
}

/// The counts, the groups that have gained most, and the first that have failed.
Json summary_of(const std::vector<GroupResult>& groups) {
  constexpr std::size_t kMostListed = 50;
  Json summary = {{"counts", Json::object()}, {"best", Json::array()}, {"failed", Json::array()}};
  for (const auto& [name, status] : choices_of(Of<GroupStatus>()))
    summary["counts"][std::string(name)] = std::ranges::count(groups, status, &GroupResult::status);
  for (const GroupResult& group : groups) {
    Json& list = summary[group.status == GroupStatus::failed ? "failed" : "best"];
    if (list.size() < kMostListed) list.push_back(group_to_json(group));
  }
  return summary;
}

}  // namespace

void examine_groups(const Model& winner, const std::optional<data::Source>& test,
                    const FitOptions& options, Findings& findings) {
  const std::vector<GroupResult> groups = winner.groups();
  if (groups.empty()) return;
  findings.groups = to_csv(groups);
  findings.group_summary = formats::write_json(summary_of(groups));
  const auto count = [&](GroupStatus status) {
    return with_commas(std::ranges::count(groups, status, &GroupResult::status));
  };
  if (options.on_note) {
    options.on_note(
        fmt::format("groups with a model of their own: {}; with the common one: {} that did no "
                    "better, {} too small, {} failed",
                    count(GroupStatus::own), count(GroupStatus::no_better),
                    count(GroupStatus::too_small), count(GroupStatus::failed)));
  }
  if (!options.on_warning) return;
  if (std::ranges::count(groups, GroupStatus::unfinished, &GroupResult::status) > 0) {
    options.on_warning(fmt::format(
        "{} of the groups are unfinished, and get the common model until the run is resumed",
        count(GroupStatus::unfinished)));
  }
  if (const std::string warning = test ? describe_new_groups(winner, *test) : ""; !warning.empty())
    options.on_warning(warning);
  const auto failed = std::ranges::find(groups, GroupStatus::failed, &GroupResult::status);
  if (failed != groups.end()) {
    options.on_warning(fmt::format("{} of the groups failed, and got the common model; {}: {}",
                                   count(GroupStatus::failed), in_quotes(failed->name),
                                   failed->error));
  }
}

}  // namespace covey
