#include "train/stack.h"

#include <algorithm>

#include "base/workers.h"

namespace covey {

void Stack::reset(TrialRunner& leader, TrialRunner::Step& step, std::int64_t limit) {
  members_.assign(1, {&leader, &step});
  limit_ = limit;
  error_ = nullptr;
}

bool Stack::is_like(const TrialRunner& runner) const {
  return runner.trial().program_hash == leader().trial().program_hash &&
         runner.layout() == leader().layout();
}

bool Stack::try_add(TrialRunner& runner, TrialRunner::Step& step) {
  const PreparedRun& own = members_.front().step->run;
  const bool fits =
      members_.size() < own.plan->most_trials() && step.run.plan == own.plan &&
      step.run.input_slots == own.input_slots &&
      std::ranges::equal(runner.session().observers(), leader().session().observers());
  if (fits) members_.push_back({&runner, &step});
  return fits;
}

/// Returns for how many steps.
int Stack::gather_inputs(const data::Feed& feed) {
  const TrialRunner::Step& step = *members_.front().step;
  const BatchLayout& layout = leader().layout();
  // A callback may change the rate of the next step, or end the trial.
  const bool is_watched = step.trains && leader().trial().callbacks->on_step;
  const int most = is_watched ? 1 : step.run.plan->most_steps();
  std::int64_t position = leader().position();
  const std::int64_t end = std::min(limit_, layout.phase_end(position));
  inputs_.clear();
  int steps = 0;
  do {
    layout.add_inputs(feed, position, step.size, inputs_);
    position += step.size.rows;
  } while (++steps < most && position < end && layout.batch_end(position) <= end &&
           layout.size_at(feed, position) == step.size);
  return steps;
}

void Stack::start(const data::Feed& feed, std::unique_ptr<Stream>& stream) {
  try {
    const SessionLease& session = leader().session();
    if (!stream) stream = session.backend().stream();
    stream_ = stream.get();
    invocations_.clear();
    for (const auto& [runner, step] : members_)
      invocations_.push_back(runner->session().invocation(step->run, step->outputs));
    const TrialRunner::Step& step = *members_.front().step;
    const int steps = gather_inputs(feed);
    stream_->start(work_.emplace(Work{.plan = step.run.plan,
                                      .trials = invocations_,
                                      .pool = session.pool(),
                                      .input_slots = step.run.input_slots,
                                      .inputs = inputs_.addresses(),
                                      .steps = steps,
                                      .ends_with_loss = step.trains,
                                      .observers = session.observers()}));
  } catch (...) {
    error_ = std::current_exception();
  }
}

void Stack::finish() {
  std::span<const RunOutcome> outcomes;
  try {
    if (!error_) outcomes = stream_->finish();
  } catch (...) {
    error_ = std::current_exception();
  }
  if (!error_) complete(outcomes);
  for (std::size_t trial = 0; trial < members_.size(); ++trial) {
    TrialRunner& runner = *members_[trial].runner;
    const std::exception_ptr& error = error_ ? error_ : outcomes[trial].error;
    if (error && !runner.has_ended()) runner.fail_step(error);
  }
}

// A card waits meanwhile, so idle workers help. Callbacks stay on the thread that holds the trials.
void Stack::complete(std::span<const RunOutcome> outcomes) {
  const auto complete_one = [&](std::int64_t trial, int) {
    const auto [runner, step] = members_[trial];
    for (int done = 0; done < outcomes[trial].steps && !runner->has_ended(); ++done) {
      stream_->load_results(trial, done);
      runner->complete(*step);
    }
  };
  const auto& callbacks = *leader().trial().callbacks;
  if (members_.size() > 1 && !callbacks.on_step && !callbacks.on_epoch) {
    work_->pool.state().for_each_tile(std::ssize(members_), complete_one);
  } else {
    for (std::int64_t trial = 0; trial < std::ssize(members_); ++trial) complete_one(trial, 0);
  }
}

}  // namespace covey
