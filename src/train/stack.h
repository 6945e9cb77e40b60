#pragma once

#include <optional>
#include <vector>

#include "train/trial_runner.h"

namespace covey {

/// Trials that stand at one position of a feed and have one plan for their next steps, which a
/// stream therefore runs as one piece of work. Its runners must be within a stretch.
class Stack {
 public:
  /// Empties it but for `leader`, whose steps are to end by `limit`.
  void reset(TrialRunner& leader, TrialRunner::Step& step, std::int64_t limit);

  const TrialRunner& leader() const { return *members_.front().runner; }

  /// Whether `runner` could be a member, were it at the same position.
  bool is_like(const TrialRunner& runner) const;

  /// Adds a runner that `is_like` the leader and at its position, if it has the same step too.
  bool try_add(TrialRunner& runner, TrialRunner::Step& step);

  /// Ends its steps at `position` at the latest.
  void stop_at(std::int64_t position) { limit_ = std::min(limit_, position); }

  /// Queues as many steps as can go together. `stream` is made if it is null.
  void start(const data::Feed& feed, std::unique_ptr<Stream>& stream);

  /// Waits for them, and tells each runner of each.
  void finish();

 private:
  struct Member {
    TrialRunner* runner;
    TrialRunner::Step* step;
  };

  int gather_inputs(const data::Feed& feed);
  void complete(std::span<const RunOutcome> outcomes);

  std::vector<Member> members_;
  std::int64_t limit_ = 0;
  StepInputs inputs_;
  std::vector<Invocation> invocations_;
  std::optional<Work> work_;
  Stream* stream_ = nullptr;
  /// What has kept the work from starting.
  std::exception_ptr error_;
};

}  // namespace covey
