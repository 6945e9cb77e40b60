#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <set>
#include <vector>

#include "train/wave.h"

namespace covey {

/// Trains trials until each has ended or paused, in waves of those that have the same data and fit
/// in memory together. Small waves, as of folds, run side by side. It belongs to one thread, on
/// which it calls its options' functions.
class Round {
 public:
  struct Options {
    /// For all trials that train at once.
    double memory_bytes;
    /// How many waves train side by side even if one would fill the workers: a setting's folds, so
    /// that a time limit finds them all equally far.
    std::int64_t waves_together;
    double seconds_between_visits;
    std::stop_token stop;
    /// Whether other ranks train it too. Such trials take turns, in the order that all were given.
    std::function<bool(const BuiltTrial&)> has_team;
    std::function<std::unique_ptr<TrialRunner>(const BuiltTrial&)> open;
    /// Called when a trial has finished one epoch or more, or has gone too long without a call; and
    /// when it has come to rest. Training goes on meanwhile.
    std::function<void(TrialRunner&, bool is_at_rest)> visit;
  };

  Round(const std::vector<const BuiltTrial*>& trials, Options options);

  /// Visits trials, and if it `starts_waves` does that too, for about a twentieth of a second.
  void work(bool starts_waves);

  bool has_waves() const { return !active_.empty(); }
  bool is_over() const;

  /// Trained on in this round.
  std::int64_t samples() const;
  std::vector<TrialProgress> running(std::size_t most) const;

 private:
  struct WaveRoster {
    std::vector<const BuiltTrial*> trials;
    double held_bytes = 0;
    /// The most that one's step borrows, and that of all steps and stacks together.
    double step_bytes = 0;
    double stacked_bytes = 0;
    std::set<std::size_t> programs = {};

    /// What it needs, or would need with one more trial.
    double bytes(const BuiltTrial* more = nullptr) const;
    void add(const BuiltTrial& trial);
  };

  struct Member {
    std::unique_ptr<TrialRunner> runner;
    std::int64_t first_samples;
    bool is_queued = false;
    bool is_at_rest = false;
  };

  struct Active {
    std::vector<Member> members;
    double bytes = 0;
    std::unique_ptr<Wave> wave;
    Wave::Report latest{};
    double visited_at = 0;
    /// The members that are owed a visit. Those at rest go first, which frees their memory.
    std::deque<Member*> resting;
    std::deque<Member*> advanced;

    /// A team's are counted by its leader.
    std::int64_t samples() const { return members.front().runner->leads() ? latest.samples : 0; }
  };

  void start_waves();
  void listen(Active& active, std::chrono::milliseconds wait) const;
  bool visit_next(Active& active) const;

  Options options_;
  std::deque<WaveRoster> waiting_;
  std::list<Active> active_;
  std::int64_t earlier_samples_ = 0;
};

}  // namespace covey
