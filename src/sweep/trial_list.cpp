#include "sweep/trial_list.h"

#include <set>

#include "sweep/labels.h"
#include "sweep/options.h"

namespace covey {
namespace {

/// `place` counts the trials of one setting, with its folds changing fastest.
TrialRequest request_for(Candidate& candidate, std::int64_t place, std::int64_t folds) {
  TrialRequest request{.repeat = folds > 0 ? place / folds : place};
  if (folds > 0) request.fold = {place % folds, folds};
  request.data = candidate.data_of(request.fold);
  request.trial = candidate.trial_for(request.data);
  request.trial.seed =
      static_cast<std::int64_t>(static_cast<std::uint64_t>(request.trial.seed) + request.repeat);
  return request;
}

}  // namespace

TrialList list_trials(const Candidates& candidates, const FitOptions& options,
                      const RunFolder* folder) {
  TrialList list;
  std::set<std::string> seen;
  for (const std::unique_ptr<Candidate>& candidate : candidates) {
    for (std::int64_t place = 0; place < group_size_of(options); ++place) {
      TrialRequest request = request_for(*candidate, place, options.folds);
      const std::int64_t epochs = request.trial.epochs;
      request.schedule_epochs =
          folder != nullptr ? folder->schedule_epochs(list.requests.size(), epochs) : epochs;
      // A metric such as "accuracy" is of the training data if any trial has no other.
      if (list.requests.empty() || (!options.metric.empty() && !request.data->dataset().validation))
        list.ranking = choose_ranking(options.metric, options.goal, request.trial, *request.data);
      request.config = candidate->config_of(request, list.ranking);
      if (place == 0 && request.config && !seen.insert(request.config->fingerprint()).second) break;
      list.requests.push_back(std::move(request));
    }
  }
  return list;
}

}  // namespace covey
