#pragma once

#include <deque>
#include <exception>

#include "data/batch_stream.h"

namespace covey {
namespace detail {

/// What is behind a `Queue`, and the buffer of a prefetching iterator.
class BatchQueue final : public BatchStream {
 public:
  /// Room for one batch. Taking it before the batch is made means that none is made in vain.
  class Place {
   public:
    /// Waits for room. Throws an `EndOfDataError` if the queue is closed.
    Place(BatchQueue& queue, const Deadline& deadline);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    /// With a batch that fits the queue's fields.
    void fill(NamedTensors batch) { batch_ = std::move(batch); }

   private:
    BatchQueue& queue_;
    /// Joins the queue when the place is given up.
    std::optional<NamedTensors> batch_;
  };

  BatchQueue(std::string name, std::vector<data::Field> fields, std::int64_t capacity);

  std::optional<NamedTensors> next(const Deadline& deadline) override;

  void put_back(NamedTensors batch) override;
  void close() override { close_with(nullptr); }

  /// An `error` is thrown to every taker in place of the end. Only the first closing counts.
  void close_with(const std::exception_ptr& error);

  std::int64_t size() const;
  std::int64_t capacity() const { return capacity_; }

 private:
  const std::int64_t capacity_;
  const std::string room_;
  const std::string batch_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<NamedTensors> batches_;
  std::int64_t places_ = 0;
  bool is_closed_ = false;
  std::exception_ptr error_;
};

}  // namespace detail

using detail::BatchQueue;

}  // namespace covey
