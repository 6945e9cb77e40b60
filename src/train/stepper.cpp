#include "train/stepper.h"

#include <chrono>

#include "base/workers.h"

namespace covey {
namespace {

/// Long enough that loading a trial's weights into a core's cache does not matter, and short enough
/// that trials take turns and progress shows.
constexpr std::chrono::milliseconds kStretch{40};

}  // namespace

void Stepper::advance(std::span<TrialRunner* const> runners, const data::Feed& feed,
                      std::int64_t limit, const std::stop_token& stop) {
  if (stop.stop_requested()) return;
  for (TrialRunner* runner : runners) runner->begin_stretch(feed);
  const auto deadline = std::chrono::steady_clock::now() + kStretch;
  while (!stop.stop_requested()) {
    const bool has_stepped = step_in_shards(runners, feed, limit, stop);
    form_stacks(runners, feed, limit);
    if (stack_count_ == 0 && !has_stepped) break;
    if (stack_count_ > 0) run_stacks(feed);
    if (std::chrono::steady_clock::now() > deadline) break;
  }
  for (TrialRunner* runner : runners) {
    if (runner->has_ended()) streams_.erase(runner);
    runner->end_stretch();
  }
}

/// Such trials join no stack. Returns whether any took a step.
bool Stepper::step_in_shards(std::span<TrialRunner* const> runners, const data::Feed& feed,
                             std::int64_t limit, const std::stop_token& stop) {
  bool has_stepped = false;
  for (TrialRunner* runner : runners) {
    if (runner->trial().graph.shards == 1 || runner->has_ended() || runner->batch_end() > limit)
      continue;
    std::unique_ptr<Stream>& stream = streams_[nullptr];
    try {
      if (!stream) stream = runner->session().backend().stream();
      runner->step_in_shards(feed, *stream, stop);
    } catch (...) {
      runner->fail_step(std::current_exception());
    }
    has_stepped = true;
  }
  return has_stepped;
}

void Stepper::form_stacks(std::span<TrialRunner* const> runners, const data::Feed& feed,
                          std::int64_t limit) {
  stack_count_ = 0;
  for (TrialRunner* runner : runners) {
    if (runner->has_ended()) {
      streams_.erase(runner);
    } else if (runner->trial().graph.shards == 1 && runner->batch_end() <= limit) {
      place(*runner, feed, limit);
    }
  }
}

void Stepper::place(TrialRunner& runner, const data::Feed& feed, std::int64_t limit) {
  TrialRunner::Step* step = runner.next_step(feed);
  if (step == nullptr) return;
  for (std::size_t index = 0; index < stack_count_; ++index) {
    Stack& stack = stacks_[index];
    if (!stack.is_like(runner)) continue;
    // One that is ahead, as after resuming, waits there for the stack to take it along.
    const bool waits = stack.leader().position() < runner.position();
    if (waits) stack.stop_at(runner.position());
    if (waits || (stack.leader().position() == runner.position() && stack.try_add(runner, *step))) {
      streams_.erase(&runner);
      return;
    }
  }
  if (stack_count_ == stacks_.size()) stacks_.emplace_back();
  stacks_[stack_count_++].reset(runner, *step, limit);
}

std::unique_ptr<Stream>& Stepper::stream_of(const Stack& stack) {
  const TrialRunner& leader = stack.leader();
  return streams_[leader.session().backend().stacks_trials() ? &leader : nullptr];
}

void Stepper::run_stacks(const data::Feed& feed) {
  if (stack_count_ == 1) {
    stacks_[0].start(feed, stream_of(stacks_[0]));
  } else {
    // Starting a plan for the first time compiles its kernels, which is worth other workers' help.
    std::vector<std::unique_ptr<Stream>*> streams;
    for (std::size_t index = 0; index < stack_count_; ++index)
      streams.push_back(&stream_of(stacks_[index]));
    stacks_[0].leader().trial().supply.pool.state().for_each_tile(
        std::ssize(streams),
        [&](std::int64_t index, int) { stacks_[index].start(feed, *streams[index]); });
  }
  for (std::size_t index = 0; index < stack_count_; ++index) stacks_[index].finish();
}

}  // namespace covey
