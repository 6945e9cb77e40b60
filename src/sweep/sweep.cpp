#include "sweep/sweep.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "sweep/greedy.h"
#include "sweep/halving.h"
#include "sweep/labels.h"
#include "sweep/winner.h"

namespace covey {

Sweep::Sweep(const Candidates& candidates, FitOptions options, Communicator& communicator,
             RunFolder* folder)
    : options_(std::move(options)),
      communicator_(communicator),
      folder_(folder),
      trials_(list_trials(candidates, options_, folder), options_, communicator, folder),
      standings_(trials_.take_first_outcome()),
      store_(make_checkpoint_store(folder, communicator.is_root(),
                                   trials_.fits_in_memory(communicator))),
      trainer_(options_, communicator, trials_, *store_, standings_) {
  if (options_.ensemble == Ensemble::greedy) require_mixable(trials_, standings_.outcome);
}

void Sweep::claim_folder() {
  const bool is_on_gpu = trials_.is_on_gpu();
  const bool has_moved = folder_->is_resumed() && folder_->was_on_gpu() != is_on_gpu;
  folder_->begin(trials_.take_descriptions(options_, standings_.outcome), is_on_gpu);
  if (has_moved && options_.on_note) {
    options_.on_note(
        fmt::format("the run moves to {} from {}; it will agree with one that had stayed within "
                    "rounding, but not bit for bit",
                    is_on_gpu ? "a GPU" : "the CPU", is_on_gpu ? "the CPU" : "a GPU"));
  }
}

Results Sweep::run(const std::string& config) {
  if (folder_ != nullptr) claim_folder();
  if (writes_summary() && !config.empty()) folder_->write_config(config);
  if (options_.on_note)
    std::ranges::for_each(notes_of(trials_.data(), options_.folds), options_.on_note);
  if (options_.on_warning)
    std::ranges::for_each(warnings_of(trials_.data(), options_.folds), options_.on_warning);
  if (folder_ != nullptr && folder_->is_resumed()) trainer_.recover(*folder_);
  try {
    for (const TrialResult& result : standings_.outcome.trials) {
      if (result.status == Status::failed) announce_end(result);
    }
    train();
    return conclude();
  } catch (...) {
    salvage();
    throw;
  }
}

void Sweep::train() {
  std::vector<std::int64_t> epochs(trials_.size());
  for (std::size_t index = 0; index < epochs.size(); ++index) {
    if (const BuiltTrial* trial = trials_[index]) epochs[index] = trial->graph.epochs;
  }
  const std::vector<std::int64_t> rungs = rungs_of(options_.halving, std::ranges::max(epochs));
  std::vector<std::size_t> contenders(trials_.size() / standings_.outcome.group_size);
  std::iota(contenders.begin(), contenders.end(), 0);

  standings_.start();
  expect_samples(rungs, 0);
  if (options_.on_progress) options_.on_progress(standings_.progress(trainer_.latest()));
  for (std::size_t rung = 0; rung < rungs.size(); ++rung) {
    train_until(rungs[rung]);
    if (!trainer_.due_for(rungs[rung]).empty()) return;
    const Verdict verdict =
        judge(standings_.outcome, epochs, contenders, rungs[rung], *options_.halving);
    prune(verdict.pruned, rungs[rung]);
    contenders = verdict.going_on;
    expect_samples(rungs, rung + 1);
  }
  train_until(RankTrainer::kNoEnd);
}

void Sweep::train_until(std::int64_t epoch) {
  trainer_.train_until(epoch, [&] {
    if (writes_summary() && folder_->summary_is_due() && standings_.take_change())
      folder_->write_summary(results_so_far());
  });
}

/// Each trial that is left has an equal chance at each rung that is still to come.
void Sweep::expect_samples(const std::vector<std::int64_t>& rungs, std::size_t reached) {
  for (const BuiltTrial* trial : trainer_.due_for(RankTrainer::kNoEnd)) {
    double epochs = 0;
    double chance = 1;
    std::int64_t counted = 0;
    for (std::size_t rung = reached; rung <= rungs.size(); ++rung) {
      const std::int64_t until =
          std::min(trial->graph.epochs, rung < rungs.size() ? rungs[rung] : RankTrainer::kNoEnd);
      epochs += chance * static_cast<double>(until - std::exchange(counted, until));
      if (options_.halving) chance /= static_cast<double>(options_.halving->factor);
    }
    standings_.expect(trial->index,
                      std::llround(epochs * static_cast<double>(trial->train_size())));
  }
}

void Sweep::prune(const std::vector<std::size_t>& groups, std::int64_t epoch) {
  const std::size_t size = standings_.outcome.group_size;
  for (const std::size_t group : groups) {
    for (const TrialResult& trial :
         std::span(standings_.outcome.trials).subspan(group * size, size)) {
      // One that has come further did so before the run was resumed with more rivals.
      if (trial.status == Status::failed ||
          (trial.status == Status::done && std::ssize(trial.history) <= epoch))
        continue;
      standings_.prune(trial.index);
      announce_end(trial);
    }
  }
}

void Sweep::announce_end(const TrialResult& result) {
  store_->record_end(result);
  if (options_.on_result) options_.on_result(result);
}

/// With the baseline of the leading trial's data, which may be swept.
Results Sweep::results_so_far() {
  detail::Outcome& outcome = standings_.outcome;
  const std::size_t leader = trials_.has_several_baselines() ? Results(outcome).ranking()[0] : 0;
  outcome.baseline = trials_.baseline_of(leader);
  return Results(outcome);
}

Results Sweep::conclude() {
  detail::Outcome& outcome = standings_.outcome;
  const bool is_complete = trainer_.due_for(RankTrainer::kNoEnd).empty();
  outcome.timed_out = !is_complete && trainer_.latest().timed_out && !trainer_.latest().was_stopped;
  if (options_.on_progress) options_.on_progress(standings_.progress(trainer_.latest()));
  Results results = results_so_far();
  if (!communicator_.is_root()) return results;
  if (results.has_winner() && results.best().status == Status::pruned && options_.on_warning)
    options_.on_warning("every setting that halving kept has failed, so a pruned one wins");

  Findings findings;
  if (results.has_winner() && (is_complete || outcome.timed_out)) {
    findings = examine_winner(outcome, trials_, options_.ensemble, folder_ != nullptr);
    results = results_so_far();
  }
  if (folder_ != nullptr) {
    folder_->write_summary(results, findings);
    folder_->write_report();
  }
  return results;
}

/// After an error, which is the one to report, the summary says what was saved if it still can.
void Sweep::salvage() {
  if (!writes_summary()) return;
  trainer_.record_untold();
  try {
    folder_->write_summary(results_so_far());
    folder_->write_report();
  } catch (const Error&) {
    return;
  }
}

}  // namespace covey
