#include "sweep/trial_list.h"

#include "sweep/labels.h"
#include "sweep/options.h"

namespace covey {
namespace {

/// `place` counts the trials of one setting, with its folds changing fastest.
TrialRequest request_at(Candidate& candidate, std::int64_t place, std::int64_t folds) {
  const auto fold = folds > 0 ? std::optional(Fold{place % folds, folds}) : std::nullopt;
  TrialRequest request =
      request_for(candidate, candidate.data_of(fold), folds > 0 ? place / folds : place);
  request.fold = fold;
  return request;
}

}  // namespace

TrialRequest request_for(Candidate& candidate, std::shared_ptr<TrainingData> data,
                         std::int64_t repeat) {
  Trial trial = candidate.trial_for(data);
  trial.seed = static_cast<std::int64_t>(static_cast<std::uint64_t>(trial.seed) + repeat);
  return {std::move(trial), std::move(data), repeat};
}

void TrialList::add(const Candidates& candidates, const FitOptions& options,
                    const RunFolder* folder) {
  // A metric such as "accuracy" is of the training data if any trial has no other.
  const bool may_change_metric = requests.empty() && !options.metric.empty();
  for (const std::unique_ptr<Candidate>& candidate : candidates) {
    const std::size_t fresh = requests.size() / group_size_of(options);
    std::size_t& group = groups.emplace_back(fresh);
    for (std::int64_t place = 0; place < group_size_of(options); ++place) {
      TrialRequest request = request_at(*candidate, place, options.folds);
      const std::int64_t epochs = request.trial.epochs;
      request.schedule_epochs =
          folder != nullptr ? folder->schedule_epochs(requests.size(), epochs) : epochs;
      if (requests.empty() || (may_change_metric && !request.data->dataset().validation))
        ranking = choose_ranking(options.metric, options.goal, request.trial, *request.data);
      request.config = candidate->config_of(request, ranking);
      if (place == 0 && request.config)
        group =
            group_of_fingerprint.try_emplace(request.config->fingerprint(), fresh).first->second;
      if (group != fresh) break;
      requests.push_back(std::move(request));
    }
  }
}

TrialList list_trials(const Candidates& candidates, const FitOptions& options,
                      const RunFolder* folder) {
  TrialList list;
  list.add(candidates, options, folder);
  return list;
}

}  // namespace covey
