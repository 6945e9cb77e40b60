#include "covey/results.h"

#include <algorithm>
#include <numeric>

#include "base/names.h"
#include "train/trial_graph.h"

namespace covey {
namespace {

/// In the order of a ranking.
constexpr Names<Status, 3> kStatuses = {
    {{"done", Status::done}, {"unfinished", Status::unfinished}, {"failed", Status::failed}}};

std::ptrdiff_t tier_of(const TrialResult& result) {
  return std::ranges::find(kStatuses, result.status,
                           [](const auto& entry) { return entry.second; }) -
         kStatuses.begin();
}

}  // namespace

std::string to_string(Status status) { return name_of(kStatuses, status); }

const Model& TrialResult::model() const {
  if (exception) std::rethrow_exception(exception);
  if (!trained) fail<Error>("trial {} has no model: it did not finish an epoch", index);
  return *trained;
}

Results::Results(std::vector<TrialResult> trials, std::string metric, nn::Goal goal,
                 std::optional<double> baseline)
    : trials_(std::move(trials)), metric_(std::move(metric)), goal_(goal), baseline_(baseline) {}

const TrialResult& Results::operator[](std::size_t index) const {
  if (index >= size()) fail<ArgumentError>("there is no trial {} among {}", index, size());
  return trials_[index];
}

std::vector<std::size_t> Results::ranking() const {
  const auto score = [&](const TrialResult& result) {
    return result.trained ? result.metrics.at(metric_) : std::numeric_limits<double>::quiet_NaN();
  };
  std::vector<std::size_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::size_t first, std::size_t second) {
    const TrialResult& a = trials_[first];
    const TrialResult& b = trials_[second];
    return a.status != b.status ? tier_of(a) < tier_of(b) : is_better(score(a), score(b), goal_);
  });
  return order;
}

const TrialResult& Results::best() const {
  const std::vector<std::size_t> order = ranking();
  if (!order.empty() && trials_[order[0]].status == Status::done) return trials_[order[0]];
  const auto failed = std::ranges::find(trials_, Status::failed, &TrialResult::status);
  if (failed == trials_.end()) fail<Error>("no trial is done");
  fail<Error>("no trial is done; trial {} failed: {}", failed->index, failed->error);
}

}  // namespace covey
