#include "sweep/halving.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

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

std::vector<std::int64_t> rungs_of(const std::optional<Halving>& halving,
                                   std::int64_t most_epochs) {
  std::vector<std::int64_t> rungs;
  if (!halving) return rungs;
  for (std::int64_t epoch = halving->min_epochs; epoch < most_epochs; epoch *= halving->factor)
    rungs.push_back(epoch);
  return rungs;
}

Verdict judge(const detail::Outcome& outcome, const std::vector<std::int64_t>& epochs,
              const std::vector<std::size_t>& contenders, std::int64_t epoch,
              const Halving& halving, bool joins_ties) {
  struct Rival {
    std::size_t group;
    double total;
    std::int64_t epochs;
  };
  const auto is_over = [&](const TrialResult& trial) {
    return trial.status == Status::done && std::ssize(trial.history) <= epoch;
  };
  Verdict verdict;
  std::vector<Rival> rivals;
  for (const std::size_t group : contenders) {
    const auto trials =
        std::span(outcome.trials).subspan(group * outcome.group_size, outcome.group_size);
    if (std::ranges::count(trials, Status::failed, &TrialResult::status) > 0) {
      verdict.pruned.push_back(group);
    } else if (!std::ranges::all_of(trials, is_over)) {
      Rival& rival = rivals.emplace_back(Rival{group, 0, epochs[trials[0].index]});
      for (const TrialResult& trial : trials) rival.total += best_until(trial, epoch, outcome);
    }
  }
  std::ranges::stable_sort(rivals, [&](const Rival& a, const Rival& b) {
    return a.total == b.total ? a.epochs > b.epochs : nn::is_better(a.total, b.total, outcome.goal);
  });
  std::vector<std::size_t> ranks(rivals.size());
  for (std::size_t place = 1; place < rivals.size(); ++place)
    ranks[place] =
        ranks[place - 1] + (joins_ties && rivals[place].total == rivals[place - 1].total ? 0 : 1);
  const std::size_t places =
      divide_up((ranks.empty() ? 0 : ranks.back() + 1) + verdict.pruned.size(), halving.factor);
  for (std::size_t place = 0; place < rivals.size(); ++place)
    (ranks[place] < places ? verdict.going_on : verdict.pruned).push_back(rivals[place].group);
  std::ranges::sort(verdict.going_on);
  std::ranges::sort(verdict.pruned);
  return verdict;
}

Observation observe(const detail::Outcome& outcome, std::size_t group, std::int64_t reached) {
  double total = 0;
  for (const TrialResult& trial :
       std::span(outcome.trials).subspan(group * outcome.group_size, outcome.group_size)) {
    if (trial.status == Status::failed) return {};
    // At the end, a trial's score may be that of its groups, which no epoch has.
    total += reached == Observation::kDone ? trial.metrics.at(outcome.metric)
                                           : best_until(trial, reached, outcome);
  }
  if (!std::isfinite(total)) return {};
  const double mean = total / static_cast<double>(outcome.group_size);
  return {reached, outcome.goal == nn::Goal::maximize ? -mean : mean};
}

}  // namespace covey
