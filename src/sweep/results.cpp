#include "covey/results.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/bounds.h"
#include "base/names.h"
#include "base/portable_math.h"
#include "nn/goal.h"
#include "sweep/winning_trials.h"

namespace covey {
namespace {

/// A group has the first of these that one of its trials has.
constexpr Names<Status, 4> kStatuses = {{{"failed", Status::failed},
                                         {"unfinished", Status::unfinished},
                                         {"pruned", Status::pruned},
                                         {"done", Status::done}}};

Group group_of(std::span<const TrialResult> trials) {
  Group group{.settings = trials.front().settings};
  for (const TrialResult& trial : trials) group.trials.push_back(trial.index);
  group.status = std::ranges::find_if(kStatuses, [&](const auto& entry) {
                   return std::ranges::count(trials, entry.second, &TrialResult::status) > 0;
                 })->second;
  if (std::ranges::count(trials, 0, &TrialResult::best_epoch) > 0) return group;
  const auto count = static_cast<double>(trials.size());
  for (const auto& [name, first] : trials.front().metrics) {
    double total = 0;
    double squares = 0;
    for (const TrialResult& trial : trials) total += trial.metrics.at(name);
    const double mean = group.mean[name] = total / count;
    for (const TrialResult& trial : trials)
      squares += portable::pow(trial.metrics.at(name) - mean, 2);
    if (trials.size() > 1) group.deviation[name] = std::sqrt(squares / (count - 1));
  }
  return group;
}

}  // namespace

std::string to_string(Status status) { return name_of(kStatuses, status); }

Model TrialResult::model() const {
  if (exception) std::rethrow_exception(exception);
  if (!trained) fail<Error>("trial {} has no model: it did not finish an epoch", index);
  return trained();
}

Results::Results(detail::Outcome outcome) : outcome_(std::move(outcome)) {
  const auto is_better = [&](const Metrics& a, const Metrics& b) {
    if (a.empty() || b.empty()) return !a.empty();
    return nn::is_better(a.at(metric()), b.at(metric()), goal());
  };
  const auto tier_of = [&](const Group& group) {
    if (group.status == Status::done || (group.status == Status::unfinished && timed_out()))
      return 0;
    return group.status == Status::failed ? 2 : 1;
  };
  for (std::size_t first = 0; first < size(); first += outcome_.group_size)
    groups_.push_back(group_of(std::span(outcome_.trials).subspan(first, outcome_.group_size)));
  for (std::size_t index = 0; index < outcome_.shares.size(); ++index)
    groups_[index / outcome_.group_size].share += outcome_.shares[index];
  std::ranges::stable_sort(groups_, [&](const Group& a, const Group& b) {
    return tier_of(a) != tier_of(b) ? tier_of(a) < tier_of(b) : is_better(a.mean, b.mean);
  });
  for (const Group& group : groups_) {
    const auto first = ranking_.insert(ranking_.end(), group.trials.begin(), group.trials.end());
    std::stable_sort(first, ranking_.end(), [&](std::size_t a, std::size_t b) {
      return is_better((*this)[a].metrics, (*this)[b].metrics);
    });
  }
}

const TrialResult& Results::operator[](std::size_t index) const {
  if (index >= size()) fail<ArgumentError>("there is no trial {} among {}", index, size());
  return outcome_.trials[index];
}

bool Results::has_winner() const {
  if (groups_.empty() || groups_[0].mean.empty() || groups_[0].status == Status::failed)
    return false;
  return groups_[0].status == Status::done || timed_out() ||
         std::ranges::count(*this, Status::unfinished, &TrialResult::status) == 0;
}

const TrialResult& Results::best() const {
  if (has_winner()) return (*this)[ranking_[0]];
  const auto failed = std::ranges::find(*this, Status::failed, &TrialResult::status);
  const std::string_view what = outcome_.group_size > 1 ? "setting" : "trial";
  if (failed == end() && timed_out())
    fail<Error>("no {} is done: the time limit came before any had a score", what);
  if (failed == end()) fail<Error>("no {} is done", what);
  fail<Error>("no {} is done; trial {} failed: {}", what, failed->index, failed->error);
}

Model Results::model() const {
  best();
  if (!outcome_.wants_refit) return model_of(*this, winning_trials(*this));
  if (refits().empty() ||
      std::ranges::count(refits(), Status::unfinished, &TrialResult::status) > 0)
    fail<Error>("the winner's refit has not finished; best().model() is as the search left it");
  std::vector<Model> models;
  for (const TrialResult& refit : refits()) models.push_back(refit.model());
  return outcome_.refit_shares.empty() ? Model::average(models)
                                       : Model::mix(models, outcome_.refit_shares);
}

bool refits_are_done(const detail::Outcome& outcome) {
  return !outcome.refits.empty() &&
         std::ranges::count(outcome.refits, Status::done, &TrialResult::status) ==
             std::ssize(outcome.refits);
}

std::vector<std::size_t> winning_trials(const Results& results) {
  std::vector<std::size_t> trials;
  for (const Group& group : results.groups()) {
    if (group.share > 0) trials.insert(trials.end(), group.trials.begin(), group.trials.end());
  }
  return trials.empty() ? results.groups()[0].trials : trials;
}

Model model_of(const Results& results, const std::vector<std::size_t>& trials) {
  std::vector<Model> models;
  std::vector<double> shares;
  for (const std::size_t index : trials) {
    models.push_back(results[index].model());
    if (!results.outcome().shares.empty()) shares.push_back(results.outcome().shares[index]);
  }
  return shares.empty() ? Model::average(models) : Model::mix(models, shares);
}

Model Results::ensemble(std::int64_t count) const {
  kCount.check("the size of an ensemble", count);
  std::vector<Model> models;
  for (const std::size_t index : ranking_) {
    const TrialResult& trial = (*this)[index];
    if (!trial.trained || trial.status == Status::failed ||
        (trial.status == Status::unfinished && !timed_out()))
      continue;
    models.push_back(trial.model());
    if (std::ssize(models) == count) return Model::average(models);
  }
  fail<ArgumentError>("an ensemble of {} needs more than the {} that the run has finished", count,
                      count_of(std::ssize(models), "trial"));
}

}  // namespace covey
