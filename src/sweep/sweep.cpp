#include "sweep/sweep.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "covey/version.h"
#include "sweep/display.h"
#include "sweep/greedy.h"
#include "sweep/group_findings.h"
#include "sweep/halving.h"
#include "sweep/labels.h"
#include "sweep/options.h"
#include "sweep/refit.h"
#include "sweep/winner.h"
#include "sweep/winning_trials.h"

namespace covey {

Sweep::Sweep(Proposer proposer, FitOptions options, Communicator& communicator, RunFolder* folder)
    : options_(std::move(options)),
      communicator_(communicator),
      folder_(folder),
      proposer_(std::move(proposer)),
      trials_(options_, communicator, folder),
      store_(add_first_rounds()),
      trainer_(options_, communicator, trials_, *store_, standings_) {}

/// Returns whether the search had one more. All groups so far must have been observed.
bool Sweep::add_round() {
  std::vector<Observation> of_candidates;
  for (const std::size_t group : list_.groups) of_candidates.push_back(observations_[group]);
  Candidates round = proposer_.next_round(of_candidates);
  list_.add(round, options_, folder_);
  trials_.add(list_);
  standings_.add(trials_.take_outcome(), proposer_.remaining() * group_size_of(options_));
  if (round.empty()) return false;
  if (options_.ensemble == Ensemble::greedy) require_mixable(trials_, standings_.outcome);
  if (options_.refit) {
    require_refittable(list_, options_);
    for (std::size_t index = 0; index < round.size(); ++index) {
      if (list_.groups[of_candidates.size() + index] == candidates_.size())
        candidates_.push_back(std::move(round[index]));
    }
  }
  round_ends_.push_back(group_count());
  reached_.resize(group_count(), Observation::kDone);
  return true;
}

/// Returns a store that suits their trials.
std::unique_ptr<CheckpointStore> Sweep::add_first_rounds() {
  if (folder_ != nullptr) observations_ = folder_->stored_observations();
  while (add_round() && observations_.size() >= group_count()) continue;
  const std::size_t later = proposer_.remaining() * group_size_of(options_);
  return make_checkpoint_store(folder_, communicator_.is_root(),
                               trials_.fits_in_memory(communicator_, later));
}

/// Of the trials that are new, which all ranks must have alike.
std::vector<RunFolder::Description> Sweep::agreed_descriptions() {
  if (folder_ == nullptr && communicator_.size() == 1) return {};
  std::vector<RunFolder::Description> all = trials_.take_descriptions(proposer_.identity());
  if (communicator_.size() == 1) return all;
  Channel::Facts facts = {
      {"the version of Covey", std::string(version())},
      {"the device", trials_.is_on_gpu() ? "a GPU" : "the CPU"},
      {"the number of trials", std::to_string(trials_.size())},
      {"the run folder", folder_ == nullptr      ? "absent"
                         : folder_->is_resumed() ? "resumed"
                                                 : "new"},
      {"whether it mixes or refits",
       fmt::format("{}, {}", name_of_choice(options_.ensemble), options_.refit)}};
  for (std::size_t place = 0; place < all.size(); ++place) {
    const std::size_t index = trials_.size() - all.size() + place;
    Identity own = all[place].identity;
    own["epochs"] = std::to_string(all[place].epochs);
    own["whether it can be built"] = trials_[index] != nullptr ? "true" : "false";
    for (const auto& [key, value] : own) {
      if (place == 0) facts[key] = value;
      if (!facts.contains(key) || facts.at(key) != value)
        facts[fmt::format("{} of trial {}", key, trial_id(index))] = value;
    }
  }
  communicator_.channel().agree(facts);
  return all;
}

void Sweep::claim_folder(std::vector<RunFolder::Description> trials) {
  const bool is_on_gpu = trials_.is_on_gpu();
  const bool has_moved = folder_->is_resumed() && folder_->was_on_gpu() != is_on_gpu;
  folder_->begin(std::move(trials), is_on_gpu);
  if (has_moved && options_.on_note) {
    options_.on_note(
        fmt::format("the run moves to {} from {}; it will agree with one that had stayed within "
                    "rounding, but not bit for bit",
                    is_on_gpu ? "a GPU" : "the CPU", is_on_gpu ? "the CPU" : "a GPU"));
  }
}

Results Sweep::run(const std::string& config) {
  if (auto trials = agreed_descriptions(); folder_ != nullptr) claim_folder(std::move(trials));
  if (writes_summary() && !config.empty()) folder_->write_config(config);
  if (options_.on_note)
    std::ranges::for_each(notes_of(trials_.data(), options_.folds), options_.on_note);
  if (options_.on_warning)
    std::ranges::for_each(warnings_of(trials_.data(), options_.folds), options_.on_warning);
  if (folder_ != nullptr && folder_->is_resumed()) trainer_.recover(*folder_);
  try {
    announce_unbuilt(0);
    train();
    return conclude();
  } catch (...) {
    salvage();
    throw;
  }
}

void Sweep::announce_unbuilt(std::size_t first) {
  for (std::size_t index = first; index < trials_.size(); ++index) {
    if (trials_[index] == nullptr) announce_end(standings_.outcome.trials[index]);
  }
}

void Sweep::train() {
  standings_.start();
  for (std::size_t round = 0; round < round_ends_.size(); ++round) {
    if (!train_round(round > 0 ? round_ends_[round - 1] : 0, round_ends_[round])) return;
    if (round + 1 < round_ends_.size() || proposer_.remaining() == 0) continue;
    for (std::size_t group = observations_.size(); group < group_count(); ++group)
      observations_.push_back(observe(standings_.outcome, group, reached_[group]));
    // Even if the sweep has just been stopped, so that it is seen to be unfinished.
    const std::size_t first = trials_.size();
    if (!add_round()) return;
    if (auto trials = agreed_descriptions(); folder_ != nullptr)
      folder_->add(std::move(trials), observations_);
    announce_unbuilt(first);
  }
}

/// Returns whether those groups are over, and not stopped before that.
bool Sweep::train_round(std::size_t first_group, std::size_t end_group) {
  const std::size_t size = standings_.outcome.group_size;
  const std::size_t end = end_group * size;
  std::vector<std::int64_t> epochs(trials_.size());
  // Settings that differ only in how their groups train have one common model, which rungs go by.
  bool joins_ties = false;
  for (std::size_t index = first_group * size; index < end; ++index) {
    const BuiltTrial* trial = trials_[index];
    if (trial == nullptr) continue;
    epochs[index] = trial->graph.epochs;
    joins_ties = joins_ties || trial->graph.per;
  }
  const std::vector<std::int64_t> rungs = rungs_of(options_.halving, std::ranges::max(epochs));
  std::vector<std::size_t> contenders(end_group - first_group);
  std::iota(contenders.begin(), contenders.end(), first_group);

  expect_samples(rungs, 0);
  if (options_.on_progress && first_group == 0)
    options_.on_progress(standings_.progress(trainer_.latest()));
  for (std::size_t rung = 0; rung < rungs.size(); ++rung) {
    if (!train_until(rungs[rung], end)) return false;
    const Verdict verdict =
        judge(standings_.outcome, epochs, contenders, rungs[rung], *options_.halving, joins_ties);
    prune(verdict.pruned, rungs[rung]);
    contenders = verdict.going_on;
    expect_samples(rungs, rung + 1);
  }
  return train_until(RankTrainer::kNoEnd, end);
}

/// Returns whether the trials before `end_trial` have all come that far.
bool Sweep::train_until(std::int64_t epoch, std::size_t end_trial) {
  const auto due = [&] {
    RankTrainer::Trials trials = trainer_.due_for(epoch);
    std::erase_if(trials, [&](const BuiltTrial* trial) { return trial->index >= end_trial; });
    return trials;
  };
  trainer_.train_until(epoch, due(), [&] {
    if (writes_summary() && folder_->summary_is_due() && standings_.take_change())
      folder_->write_summary(results_so_far());
  });
  return due().empty();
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
      if (rung < rungs.size()) chance /= static_cast<double>(options_.halving->factor);
    }
    if (trial->graph.per) epochs += chance * static_cast<double>(trial->graph.per->epochs);
    standings_.expect(trial->index,
                      std::llround(epochs * static_cast<double>(trial->train_size())));
  }
}

void Sweep::prune(const std::vector<std::size_t>& groups, std::int64_t epoch) {
  const std::size_t size = standings_.outcome.group_size;
  for (const std::size_t group : groups) {
    reached_[group] = epoch;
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

Findings Sweep::settle_winner() {
  detail::Outcome& outcome = standings_.outcome;
  if (options_.ensemble == Ensemble::greedy) {
    Mix mix = choose_mix(Results(outcome), trials_);
    outcome.shares = std::move(mix.shares);
    outcome.mix = std::move(mix.scores);
  }
  if (options_.refit) {
    // From here on, the summary names no model of an earlier refit.
    if (writes_summary()) folder_->write_summary(results_so_far());
    refit_winner(outcome, list_, candidates_, options_, writes_summary() ? folder_ : nullptr,
                 standings_.seconds());
    if (!refits_are_done(outcome)) return {};
  }
  Findings findings = examine_winner(outcome, trials_, writes_summary());
  const Results results(outcome);
  if (const BuiltTrial& best = *trials_[results.best().index]; best.graph.per)
    examine_groups(results.model(), best.data->test(), options_, findings);
  return findings;
}

Results Sweep::conclude() {
  detail::Outcome& outcome = standings_.outcome;
  const bool is_complete = trainer_.due_for(RankTrainer::kNoEnd).empty();
  outcome.timed_out = !is_complete && trainer_.latest().timed_out && !trainer_.latest().was_stopped;
  if (options_.on_progress) options_.on_progress(standings_.progress(trainer_.latest()));
  Results results = results_so_far();
  if (!communicator_.is_root() && !communicator_.all_conclude()) return results;
  if (results.has_winner() && results.best().status == Status::pruned && options_.on_warning)
    options_.on_warning("every setting that halving kept has failed, so a pruned one wins");

  Findings findings;
  if (results.has_winner() && (is_complete || outcome.timed_out)) {
    findings = settle_winner();
    results = results_so_far();
  }
  if (writes_summary()) {
    folder_->write_summary(results, findings);
    folder_->write_report();
  }
  // So that each rank finds the folder complete.
  if (communicator_.all_conclude()) communicator_.channel().exchange("");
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
