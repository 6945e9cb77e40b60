#include "sweep/refit.h"

#include <algorithm>

#include "base/fail.h"
#include "base/wording.h"
#include "sweep/display.h"
#include "sweep/rank_trainer.h"
#include "sweep/winning_trials.h"

namespace covey {
namespace {

/// The training that takes the place of one of the winner's trials, or of all its folds.
struct Refit {
  /// The first of those.
  std::size_t trial;
  std::int64_t epochs;
  double share;
};

std::vector<Refit> plan_refits(const detail::Outcome& outcome, std::int64_t folds) {
  const std::vector<std::size_t> winners = winning_trials(Results(outcome));
  std::vector<Refit> refits;
  for (std::size_t first = 0; first < winners.size(); first += folds) {
    Refit& refit = refits.emplace_back(Refit{winners[first], 0, 0});
    for (const std::size_t index : std::span(winners).subspan(first, folds)) {
      refit.epochs += outcome.trials[index].best_epoch;
      refit.share += outcome.shares.empty() ? 0 : outcome.shares[index];
    }
    refit.epochs = (refit.epochs + folds / 2) / folds;
  }
  return refits;
}

TrialList list_refits(const std::vector<Refit>& refits, const TrialList& list,
                      const Candidates& candidates) {
  TrialList own{.ranking = {.metric = "loss", .prefers_latest = true}};
  for (const Refit& refit : refits) {
    const TrialRequest& earlier = list.requests[refit.trial];
    Candidate& candidate = *candidates[refit.trial / (list.requests.size() / candidates.size())];
    TrialRequest& request =
        own.requests.emplace_back(request_for(candidate, candidate.unsplit_data(), earlier.repeat));
    request.trial.epochs = refit.epochs;
    // The best epoch was that of this schedule, and not the last of a shorter one.
    request.schedule_epochs = earlier.schedule_epochs;
  }
  return own;
}

/// Callbacks are told of the trial that a refit repeats.
TrialCallback renumbered(const TrialCallback& callback, const std::vector<Refit>& refits) {
  if (!callback) return nullptr;
  return [&](TrialControl& control) {
    control.index = refits[control.index].trial;
    callback(control);
  };
}

std::string describe_refits(const std::vector<Refit>& refits) {
  std::vector<std::string> parts;
  for (const Refit& refit : refits) {
    parts.push_back(
        fmt::format("trial {} for {}", trial_id(refit.trial), count_of(refit.epochs, "epoch")));
  }
  return join(parts);
}

std::vector<TrialResult> train_alone(const TrialList& list, const FitOptions& options,
                                     Communicator& alone, RunFolder* folder) {
  TrialSet trials(options, alone, folder);
  trials.add(list);
  Standings standings;
  standings.add(trials.take_outcome());
  const auto store = make_checkpoint_store(folder, true, trials.fits_in_memory(alone));
  RankTrainer trainer(options, alone, trials, *store, standings);
  if (folder != nullptr) folder->begin(trials.take_descriptions(), trials.is_on_gpu());
  if (folder != nullptr && folder->is_resumed()) trainer.recover(*folder);
  const RankTrainer::Trials due = trainer.due_for(RankTrainer::kNoEnd);
  for (const BuiltTrial* trial : due)
    standings.expect(trial->index, trial->graph.epochs * trial->train_size());
  standings.start();
  trainer.train_until(RankTrainer::kNoEnd, due, [] {});
  return std::move(standings.outcome.trials);
}

}  // namespace

void require_refittable(const TrialList& list, const FitOptions& options) {
  if (options.session_creator && options.session_creator->reused())
    fail<ArgumentError>("refit trains the winner from its start, so it cannot reuse a session");
  for (const TrialRequest& request : list.requests) {
    if (!request.data->groups().empty())
      fail<ArgumentError>(
          "refit does not go with per: a group needs its validation samples to choose its weights");
    if (request.data->dataset().validation) continue;
    fail<ArgumentError>(
        "refit needs validation data or folds; without them, a trial already trains on all the "
        "data");
  }
}

void refit_winner(detail::Outcome& outcome, const TrialList& list, const Candidates& candidates,
                  const FitOptions& options, const RunFolder* folder, double seconds) {
  const std::vector<Refit> refits = plan_refits(outcome, std::max<std::int64_t>(options.folds, 1));
  const std::string plan = describe_refits(refits);
  if (options.on_note) options.on_note("refit on all the data: " + plan);
  FitOptions own = options;
  own.repeats = 1;
  own.folds = 0;
  own.time_limit = 0;
  own.on_result = nullptr;
  own.on_step = renumbered(options.on_step, refits);
  own.on_epoch = renumbered(options.on_epoch, refits);
  own.on_progress = [&](Progress progress) {
    progress.seconds += seconds;
    if (options.on_progress) options.on_progress(progress);
  };
  Communicator alone;
  std::optional<RunFolder> own_folder;
  if (folder != nullptr)
    own_folder.emplace(folder->clear_for_refit(plan), true, alone).share_base_of(*folder);
  outcome.refits = train_alone(list_refits(refits, list, candidates), own, alone,
                               own_folder ? &*own_folder : nullptr);
  for (TrialResult& result : outcome.refits) {
    const Refit& refit = refits[result.index];
    result.index = refit.trial;
    result.repeat = outcome.trials[refit.trial].repeat;
    if (!outcome.shares.empty()) outcome.refit_shares.push_back(refit.share);
    if (result.status == Status::failed && options.on_warning) {
      options.on_warning(
          fmt::format("the refit of trial {} failed: {}", trial_id(refit.trial), result.error));
    }
  }
}

}  // namespace covey
