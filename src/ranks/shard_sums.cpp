#include "ranks/shard_sums.h"

#include <algorithm>
#include <utility>

#include "backend/cpu/float_mode.h"
#include "backend/cpu/simd/reduce.h"
#include "base/memory.h"

namespace covey {
namespace {

float* floats_of(const std::shared_ptr<std::byte>& array) {
  return reinterpret_cast<float*>(array.get());
}

void add_floats(float* total, const float* addend, std::int64_t count) {
  const cpu::FloatMode mode;
  cpu::accumulate(addend, count, total);
}

}  // namespace

template <class Add>
void ShardSums::push(std::vector<Subtree>& subtrees, Subtree next, const Add& add) {
  while (!subtrees.empty() && subtrees.back().count == next.count &&
         subtrees.back().first % (2 * next.count) == 0) {
    const Subtree left = subtrees.back();
    subtrees.pop_back();
    add(left.sums, next.sums);
    next = {left.first, 2 * left.count, left.sums};
  }
  subtrees.push_back(next);
}

std::pair<std::int64_t, std::int64_t> ShardSums::slice(std::int64_t bucket, int rank) const {
  const std::int64_t length = buckets_.length(bucket);
  const std::int64_t first = length * rank / channel_->size();
  return {buckets_.first(bucket) + first, length * (rank + 1) / channel_->size() - first};
}

Wire::Payload ShardSums::payload(float* first, std::int64_t count) const {
  return {std::as_writable_bytes(std::span(first, count)), memory_};
}

void ShardSums::begin(const ShardCut& cut, Channel& channel) {
  // Nearly the most that Open MPI sends over TCP at once, which is 64 KiB with its header. A longer
  // message waits for an answer, and so until both ranks are between two kernels.
  constexpr std::int64_t kFloatsInSlice = 16'000;
  channel_ = &channel;
  buckets_ = {size_, kFloatsInSlice * channel.size()};
  of_ranks_.assign(channel.size(), {});
  for (int rank = 0; rank < channel.size(); ++rank) {
    for (std::int64_t shard = cut.first_shards[rank]; shard < cut.first_shards[rank + 1]; ++shard)
      push(of_ranks_[rank], {shard, 1}, [](float*, float*) {});
  }
  next_shard_ = cut.first_shards[channel.rank()];
  end_shard_ = cut.first_shards[channel.rank() + 1];
  own_.clear();
  additions_.clear();
  spare_.clear();
  for (const Array& array : memory_->arrays) spare_.push_back(floats_of(array));
  if (!memory_->total) memory_->total = allocate(size_ * sizeof(float));
  summed_ = 0;
  scattered_ = next_shard_ == end_shard_ ? buckets_.count() : 0;
  ask_for_slices();
}

void ShardSums::ask_for_slices() {
  const int own = channel_->rank();
  std::size_t others = 0;
  for (const auto& subtrees : of_ranks_) others += subtrees.size();
  others -= of_ranks_[own].size();
  memory_->inbox.resize(others * (size_ / channel_->size() + buckets_.count()));
  float* place = memory_->inbox.data();
  arrivals_.clear();
  for (std::int64_t bucket = 0; bucket < buckets_.count(); ++bucket) {
    float* const start = place;
    const std::int64_t length = slice(bucket, own).second;
    for (int rank = 0; rank < channel_->size(); ++rank) {
      if (rank == own) continue;
      for (std::size_t left = of_ranks_[rank].size(); left > 0; --left, place += length)
        channel_->receive(Channel::kScatter, rank, payload(place, length));
      const auto [first, count] = slice(bucket, rank);
      channel_->receive(Channel::kGather, rank, payload(floats_of(memory_->total) + first, count));
    }
    arrivals_.emplace_back(start, channel_->asked(Channel::kScatter));
  }
}

float* ShardSums::next_shard() {
  for (const auto& [total, addend] : std::exchange(additions_, {})) spare_.push_back(addend);
  if (spare_.empty())
    spare_.push_back(floats_of(memory_->arrays.emplace_back(allocate(size_ * sizeof(float)))));
  float* array = spare_.back();
  spare_.pop_back();
  push(own_, {next_shard_++, 1, array},
       [&](float* left, float* right) { additions_.emplace_back(left, right); });
  added_ = 0;
  return array;
}

void ShardSums::advance(std::int64_t ready) {
  for (const auto& [total, addend] : additions_)
    add_floats(total + added_, addend + added_, ready - added_);
  added_ = ready;
  if (next_shard_ < end_shard_) return;
  while (scattered_ < buckets_.count() && buckets_.end(scattered_) <= ready) scatter(scattered_++);
  if (scattered_ > 0) move_along();
}

void ShardSums::scatter(std::int64_t bucket) {
  for (int rank = 0; rank < channel_->size(); ++rank) {
    if (rank == channel_->rank()) continue;
    const auto [first, count] = slice(bucket, rank);
    for (const Subtree& subtree : own_)
      channel_->send(Channel::kScatter, rank, payload(subtree.sums + first, count));
  }
}

void ShardSums::sum_slice(std::int64_t bucket) {
  const int own = channel_->rank();
  const std::int64_t first = slice(bucket, own).first;
  const std::int64_t count = slice(bucket, own).second;
  const auto add = [&](float* left, float* right) { add_floats(left, right, count); };
  std::vector<Subtree> subtrees;
  float* arrived = arrivals_[bucket].first;
  for (int rank = 0; rank < channel_->size(); ++rank) {
    for (Subtree subtree : rank == own ? own_ : of_ranks_[rank]) {
      subtree.sums = rank == own ? subtree.sums + first : std::exchange(arrived, arrived + count);
      push(subtrees, subtree, add);
    }
  }
  for (std::size_t right = subtrees.size() - 1; right > 0; --right)
    add(subtrees[right - 1].sums, subtrees[right].sums);
  float* total = floats_of(memory_->total) + first;
  std::copy_n(subtrees[0].sums, count, total);
  for (int rank = 0; rank < channel_->size(); ++rank) {
    if (rank != own) channel_->send(Channel::kGather, rank, payload(total, count));
  }
}

/// Returns whether the whole sum is here.
bool ShardSums::move_along() {
  while (summed_ < scattered_ &&
         channel_->has_received(Channel::kScatter, arrivals_[summed_].second))
    sum_slice(summed_++);
  return channel_->has_received(Channel::kGather, channel_->asked(Channel::kGather)) &&
         summed_ == buckets_.count();
}

float* ShardSums::finish(const Deadline& deadline) {
  channel_->wait([&] { return move_along(); }, deadline);
  return floats_of(memory_->total);
}

}  // namespace covey
