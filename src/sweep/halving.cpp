#include "sweep/halving.h"

#include <algorithm>
#include <limits>
#include <span>

#include "base/bounds.h"
#include "base/integers.h"
#include "nn/goal.h"

namespace covey {
namespace {

double best_until(const TrialResult& trial, std::int64_t epoch, const detail::Outcome& outcome) {
  double best = std::numeric_limits<double>::quiet_NaN();
  for (const Epoch& each : trial.history) {
    const double score = each.metrics.at(outcome.metric);
    if (each.epoch <= epoch && nn::is_better(score, best, outcome.goal)) best = score;
  }
  return best;
}

}  // namespace

void check_halving(const Halving& halving) {
  Bounds{2, kCount.high}.check("halving's factor", halving.factor);
  kCount.check("halving's min_epochs", halving.min_epochs);
}

std::vector<std::int64_t> rungs_of(const std::optional<Halving>& halving,
                                   std::int64_t most_epochs) {
  std::vector<std::int64_t> rungs;
  if (!halving) return rungs;
  for (std::int64_t epoch = halving->min_epochs; epoch < most_epochs; epoch *= halving->factor)
    rungs.push_back(epoch);
  return rungs;
}

std::vector<std::size_t> survivors(const detail::Outcome& outcome,
                                   const std::vector<std::size_t>& contenders, std::int64_t epoch,
                                   const Halving& halving) {
  std::vector<std::pair<std::size_t, double>> totals;
  for (const std::size_t group : contenders) {
    const auto trials =
        std::span(outcome.trials).subspan(group * outcome.group_size, outcome.group_size);
    if (std::ranges::count(trials, Status::failed, &TrialResult::status) > 0) continue;
    double total = 0;
    for (const TrialResult& trial : trials) total += best_until(trial, epoch, outcome);
    totals.emplace_back(group, total);
  }
  std::ranges::stable_sort(totals, [&](const auto& a, const auto& b) {
    return nn::is_better(a.second, b.second, outcome.goal);
  });
  std::vector<std::size_t> groups(
      std::min(totals.size(), divide_up(contenders.size(), halving.factor)));
  for (std::size_t place = 0; place < groups.size(); ++place) groups[place] = totals[place].first;
  std::ranges::sort(groups);
  return groups;
}

}  // namespace covey
