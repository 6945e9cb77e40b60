#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "data/feed.h"
#include "train/built_trial.h"

namespace covey {

/// The inputs of some steps, as a stream takes them.
class StepInputs {
 public:
  const std::vector<const std::byte*>& addresses() const { return addresses_; }

  void clear();
  void add(const std::byte* address) { addresses_.push_back(address); }

  /// Adds an input that the caller is to write, in memory that lasts until `clear`.
  std::byte* add_copy(std::size_t bytes);

 private:
  std::vector<const std::byte*> addresses_;
  std::deque<std::vector<std::byte>> copies_;
  std::size_t used_copies_ = 0;
};

/// How a trial cuts the stream of its feed into batches, each of which is known by the position
/// where it starts.
class BatchLayout {
 public:
  explicit BatchLayout(const BuiltTrial& trial)
      : BatchLayout(trial, trial.train_size(), trial.data->dataset().epoch_length()) {}

  /// For some of its samples.
  BatchLayout(const BuiltTrial& trial, std::int64_t train_size, std::int64_t epoch_length);

  /// Says which of the feed's columns are the inputs of a step.
  void read_columns(std::vector<std::size_t> columns) { columns_ = std::move(columns); }

  std::int64_t train_size() const { return train_size_; }
  std::int64_t epoch_length() const { return epoch_length_; }

  /// Otherwise the batch is one of validation.
  bool trains_at(std::int64_t position) const { return position % epoch_length_ < train_size_; }

  /// Where the training or the validation of the batch's epoch ends, and where the batch does.
  std::int64_t phase_end(std::int64_t position) const;
  std::int64_t batch_end(std::int64_t position) const;

  /// Where the batch starts that has any `position` in it.
  std::int64_t batch_start(std::int64_t position) const;

  /// That of some rows from `first` on, and of the batch.
  BatchSize size_of(const data::Feed& feed, std::int64_t first, std::int64_t rows) const;
  BatchSize size_at(const data::Feed& feed, std::int64_t position) const {
    return size_of(feed, position, batch_end(position) - position);
  }

  /// Adds each input of the batch: in place, or for a sequence without the padding that this batch
  /// does not need.
  void add_inputs(const data::Feed& feed, std::int64_t position, BatchSize size,
                  StepInputs& inputs) const;

  bool operator==(const BatchLayout& other) const = default;

 private:
  const TrainingData* data_;
  std::int64_t batch_size_;
  std::int64_t train_size_;
  std::int64_t epoch_length_;
  /// Where in an epoch the batch starts that leaves half of the remaining rows to the last; or -1.
  std::int64_t halving_place_ = -1;
  std::vector<std::size_t> columns_;
};

}  // namespace covey
