#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "covey/export.h"
#include "covey/model.h"
#include "covey/trial.h"

namespace covey {

/// A trial is `pruned` if halving ended it.
enum class Status : std::uint8_t { unfinished, done, failed, pruned };

/// The enumerator's name.
COVEY_API std::string to_string(Status status);

/// A trial's scores at the end of an epoch, under names such as "validation_accuracy". Those that
/// start with "train_" are gathered while the weights change, with dropout on.
struct Epoch {
  /// Counted from 1.
  std::int64_t epoch = 0;
  /// Updates so far.
  std::int64_t steps = 0;
  Metrics metrics;
};

/// What has become of one trial. A plain value.
struct COVEY_API TrialResult {
  /// Its position among the trials.
  std::size_t index = 0;
  /// The trial's own, or if it has none, its learning rate, batch size, epochs and seed.
  Settings settings;
  /// Which of each it is, counted from 0, if the sweep has repeats or folds.
  std::optional<std::int64_t> repeat;
  std::optional<std::int64_t> fold;
  Status status = Status::unfinished;
  std::vector<Epoch> history;
  /// The epoch that scored best, or of equal ones that with the lowest loss; 0 if none has ended.
  std::int64_t best_epoch = 0;
  /// The scores of that epoch.
  Metrics metrics;
  /// Why it failed, as a message and as it was thrown.
  std::string error;
  std::exception_ptr exception;
  /// For Covey's own use. Models that do not all fit in memory wait on disk.
  std::function<Model()> trained;

  /// The model as it was after its best epoch. If the trial failed, this throws what ended it.
  Model model() const;
};

/// The repeats and folds of one setting.
struct Group {
  Settings settings;
  /// Their indices.
  std::vector<std::size_t> trials;
  /// Failed if any of them is; else unfinished, and else pruned, if any is.
  Status status = Status::unfinished;
  /// Of their `metrics`, once all have some. One trial has no (sample standard) deviation.
  Metrics mean;
  Metrics deviation;
  /// Its part of the winner, from 0 to 1, if that is a mix.
  double share = 0;
};

namespace detail {

struct Outcome {
  std::vector<TrialResult> trials;
  std::string metric;
  nn::Goal goal = nn::Goal::minimize;
  std::optional<double> baseline = std::nullopt;
  /// How many trials in a row make a group.
  std::size_t group_size = 1;
  bool timed_out = false;
  Metrics test = {};
  /// The metrics that the first trial asks for.
  std::vector<std::string> asked_metrics = {};
  /// Of each trial, if the winner is a mix.
  std::vector<double> shares = {};
  Metrics mix = {};
  NamedTensors held_out = {};
  /// Whether the winner's model is to be that of the `refits`, and their shares if they are a mix.
  bool wants_refit = false;
  std::vector<TrialResult> refits = {};
  std::vector<double> refit_shares = {};
};

}  // namespace detail

/// The results of all trials, in the trials' order. A plain value.
class COVEY_API Results {
 public:
  std::size_t size() const { return outcome_.trials.size(); }
  const TrialResult& operator[](std::size_t index) const;
  auto begin() const { return outcome_.trials.begin(); }
  auto end() const { return outcome_.trials.end(); }

  /// What trials are ranked by, such as "validation_accuracy", and in which direction.
  const std::string& metric() const { return outcome_.metric; }
  nn::Goal goal() const { return outcome_.goal; }

  /// What always guessing the majority class or the mean would score, where that has a meaning.
  std::optional<double> baseline() const { return outcome_.baseline; }

  /// One for each setting, best mean first: those that are done, then unfinished and pruned ones,
  /// and then failed ones. Without repeats or folds, each has one trial.
  const std::vector<Group>& groups() const { return groups_; }

  /// The trials' indices in that order, and within a group best first.
  const std::vector<std::size_t>& ranking() const { return ranking_; }

  /// Whether the time limit left trials unfinished. They then rank among those that are done.
  bool timed_out() const { return outcome_.timed_out; }

  /// Whether the first group has models and has won: it is done, or no more training is to come.
  bool has_winner() const;

  /// The first trial of the ranking. It is an error if there is no winner.
  const TrialResult& best() const;

  /// The winner: that trial's model, or with repeats or folds the average of its group's; or
  /// the mix that `FitOptions::ensemble` asks for. With `FitOptions::refit` it is made of the
  /// `refits`, and it is an error unless they are done.
  Model model() const;

  /// The average of the first `count` trials of the ranking.
  Model ensemble(std::int64_t count) const;

  /// The winner's scores on the test data, if there was any, such as "test_accuracy".
  const Metrics& test() const { return outcome_.test; }

  /// If the winner is a mix, its scores on all held-out samples, such as "validation_rmse". They
  /// chose the mix, so they flatter it a little.
  const Metrics& mix_scores() const { return outcome_.mix; }

  /// For a table, for folds and for a mix: each validation sample, predicted by those of the
  /// winner's models that did not train on it. "row" has its number in the data, "y" its target and
  /// "prediction" the output; with folds there is "fold" too. Otherwise empty.
  const NamedTensors& held_out() const { return outcome_.held_out; }

  /// With `FitOptions::refit`: the winner's trainings on all the data, one for each of its settings
  /// and repeats. Each has the `index` of the trial that it repeats, or with folds of the first.
  const std::vector<TrialResult>& refits() const { return outcome_.refits; }

  /// For Covey's own use.
  explicit Results(detail::Outcome outcome);
  const detail::Outcome& outcome() const { return outcome_; }

 private:
  detail::Outcome outcome_;
  std::vector<Group> groups_;
  std::vector<std::size_t> ranking_;
};

/// The ranking as a table for a terminal, with the settings in which the trials differ.
COVEY_API std::string to_string(const Results& results);

}  // namespace covey
