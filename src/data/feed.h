#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "data/sample_reader.h"

namespace covey::data {

/// What decides the samples that a trial sees, and their order.
struct Dataset {
  Source train;
  /// Has the same fields.
  std::optional<Source> validation;
  std::int64_t seed = 0;
  bool shuffle = true;
  Edition edition = Edition::latest;

  /// The positions that one epoch takes up in a feed.
  std::int64_t epoch_length() const { return train.size() + (validation ? validation->size() : 0); }

  /// The indices of the training samples, as an epoch takes them. Epochs count from 0. It
  /// reuses the memory of `spent`.
  IndexList order(std::int64_t epoch, IndexList spent) const {
    return order(epoch, train.size(), std::move(spent));
  }

  /// The same if there were `count` of them.
  IndexList order(std::int64_t epoch, std::int64_t count, IndexList spent) const;

  /// The visit to a training sample, whose draws depend on nothing but the seed, `epoch` and
  /// `index`.
  Visit visit(std::int64_t epoch, std::int64_t index) const;
};

/// Fills a feed's columns from the sources: the fields, and perhaps more after them.
class Stage {
 public:
  struct Slot {
    const Source* source;
    Visit visit;
    /// Its place among the training samples and, after them, the validation samples.
    std::int64_t number;
    /// Null for a column of no bytes.
    std::vector<std::byte*> columns;
  };

  static constexpr std::int64_t kChunksInWindow = 16;

  virtual ~Stage() = default;

  /// Of one sample.
  virtual std::vector<std::size_t> column_bytes() const = 0;

  /// How many samples make one task for a worker, and how many of those `fill` is given at a time.
  virtual std::int64_t chunk_size() const = 0;
  virtual std::int64_t slots_at_once() const { return chunk_size(); }

  /// How many samples the feed is to hold. Few by default, since a stage may take long over each.
  virtual std::int64_t window_size() const { return chunk_size() * kChunksInWindow; }

  /// For any number of threads at once. Returns whether it got to the end without a stop.
  virtual bool fill(std::span<const Slot> slots, const std::stop_token& stop) = 0;
};

/// Reads the fields of `train`, and of sources like it, as they are.
std::unique_ptr<Stage> reading_stage(const Source& train);

/// One stream of samples for any number of readers: for each epoch, the training samples in that
/// epoch's order and then the validation samples. A window of it is kept in a ring, each sample
/// read once, and readers take batches of any size from there in place.
///
/// It has no threads and never waits. Its owner calls `claim`, `complete` and `ready` under one
/// lock, and `fill` and `view` from any thread without it.
class Feed {
 public:
  /// Some positions to fill.
  struct Chunk {
    std::int64_t first;
    std::int64_t count;
    /// The training samples among them, which come first.
    Indices samples;
  };

  Feed(Dataset dataset, std::int64_t epochs, std::int64_t largest_batch,
       std::unique_ptr<Stage> stage);

  /// Leaves the positions unread that are not `needed`. Call it before the first `fill`.
  void read_only(std::function<bool(std::int64_t position)> needed) { needed_ = std::move(needed); }

  /// How many samples the window holds.
  std::int64_t capacity() const { return capacity_; }

  /// The positions below this have been filled, or skipped.
  std::int64_t ready() const { return ready_; }

  bool is_all_ready() const { return ready_ == end_; }

  /// The next chunk, if there is room for it while positions from `oldest_needed` on are kept.
  /// What nobody needs is skipped.
  std::optional<Chunk> claim(std::int64_t oldest_needed);

  /// Returns whether it got to the chunk's end without a stop.
  bool fill(const Chunk& chunk, const std::stop_token& stop = {});
  void complete(const Chunk& chunk);

  /// One column of the batch that starts at `position`.
  const std::byte* view(std::int64_t position, std::size_t column) const {
    return rings_[column].at(position % capacity_);
  }

 private:
  struct Ring {
    std::size_t sample_bytes;
    std::shared_ptr<std::byte> memory;

    std::byte* at(std::int64_t slot) const { return memory.get() + slot * sample_bytes; }
  };

  void aim(Stage::Slot& slot, const Chunk& chunk, std::int64_t position) const;

  Dataset dataset_;
  std::unique_ptr<Stage> stage_;
  std::function<bool(std::int64_t)> needed_;
  std::int64_t end_;
  std::int64_t chunk_size_;
  std::int64_t capacity_;
  /// This many slots from the ring's start are repeated past its end, so that no batch wraps.
  std::int64_t overhang_;
  std::vector<Ring> rings_;
  /// How far it reads ahead at first. That grows by as much as the readers advance from `start_`.
  std::int64_t first_reach_;
  std::int64_t start_ = 0;
  /// Of the epoch that is being claimed.
  IndexList order_;
  std::int64_t claimed_ = 0;
  std::int64_t ready_ = 0;
  /// The ends of chunks that were completed out of turn, by their starts.
  std::map<std::int64_t, std::int64_t> completed_;
};

}  // namespace covey::data
