#pragma once

#include <deque>
#include <map>
#include <memory>
#include <span>
#include <stop_token>

#include "train/stack.h"

namespace covey {

/// Takes trials through a stretch of a feed: those that can go together as stacks, and the stacks
/// beside each other. It holds the streams that they run on. For one thread at a time.
class Stepper {
 public:
  /// Runs batches that end by `limit`, for a few hundredths of a second or as long as one round of
  /// steps takes. `runners` come in the order of their positions. What goes wrong ends a trial, and
  /// is not thrown.
  void advance(std::span<TrialRunner* const> runners, const data::Feed& feed, std::int64_t limit,
               const std::stop_token& stop);

 private:
  bool step_in_shards(std::span<TrialRunner* const> runners, const data::Feed& feed,
                      std::int64_t limit, const std::stop_token& stop);
  void form_stacks(std::span<TrialRunner* const> runners, const data::Feed& feed,
                   std::int64_t limit);
  void place(TrialRunner& runner, const data::Feed& feed, std::int64_t limit);
  void run_stacks(const data::Feed& feed);
  std::unique_ptr<Stream>& stream_of(const Stack& stack);

  /// The first `stack_count_` are in use. The rest keep their memory.
  std::deque<Stack> stacks_;
  std::size_t stack_count_ = 0;
  /// By the leader of its stack, so that its memory goes when the stack does. Where trials are not
  /// stacked, one stream under null serves them all in turn.
  std::map<const TrialRunner*, std::unique_ptr<Stream>> streams_;
};

}  // namespace covey
