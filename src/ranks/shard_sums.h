#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "ranks/channel.h"
#include "ranks/shard_cut.h"

namespace covey {

/// Adds up an array of floats that each shard gives, in a tree that depends on the number of shards
/// alone: neighbours, then neighbouring pairs, and so on. A rank adds what it can of its own. The
/// rest goes a bucket at a time, of which each rank finishes one slice and hands that to all.
class ShardSums {
 public:
  explicit ShardSums(std::int64_t size) : size_(size) {}

  // A step is `begin`; for each of this rank's shards `next_shard` and any number of `advance`, of
  // which the last gives the whole size; and `finish`.

  void begin(const ShardCut& cut, Channel& channel);

  /// Where the shard is to be written.
  float* next_shard();

  /// Says that the shard's first `ready` floats are final, so that they can be on their way while
  /// it computes the others.
  void advance(std::int64_t ready);

  /// The sum, which lasts until the next step.
  float* finish(const Deadline& deadline);

 private:
  using Array = std::shared_ptr<std::byte>;

  /// The sum of `count` shards from `first` on.
  struct Subtree {
    std::int64_t first;
    std::int64_t count;
    float* sums = nullptr;
  };

  /// Adds `next` to a list of subtrees, and calls `add(left, right)` for any two that become one.
  template <class Add>
  static void push(std::vector<Subtree>& subtrees, Subtree next, const Add& add);

  /// Of a bucket, as its first float and its length.
  std::pair<std::int64_t, std::int64_t> slice(std::int64_t bucket, int rank) const;
  Wire::Payload payload(float* first, std::int64_t count) const;

  void ask_for_slices();
  void scatter(std::int64_t bucket);
  void sum_slice(std::int64_t bucket);
  bool move_along();

  std::int64_t size_;
  /// All memory, which transfers keep alive.
  struct Memory {
    std::vector<Array> arrays;
    std::vector<float> inbox;
    Array total;
  };
  std::shared_ptr<Memory> memory_ = std::make_shared<Memory>();

  Channel* channel_ = nullptr;
  Pieces buckets_;
  /// What each rank's shards come to, without their sums.
  std::vector<std::vector<Subtree>> of_ranks_;
  std::vector<Subtree> own_;
  std::vector<float*> spare_;
  /// What the current shard is added to, in turn.
  std::vector<std::pair<float*, float*>> additions_;
  std::int64_t next_shard_ = 0;
  std::int64_t end_shard_ = 0;
  /// How far the current shard is added; the buckets that are sent, and whose slices are summed.
  std::int64_t added_ = 0;
  std::int64_t scattered_ = 0;
  std::int64_t summed_ = 0;
  /// For each bucket, where its slices arrive and how many receives are then done.
  std::vector<std::pair<float*, std::int64_t>> arrivals_;
};

}  // namespace covey
