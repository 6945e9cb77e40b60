#include "data/batch_queue.h"

#include "base/bounds.h"
#include "base/fail.h"

namespace covey {
namespace detail {

BatchQueue::Place::Place(BatchQueue& queue, const Deadline& deadline) : queue_(queue) {
  std::unique_lock lock(queue.mutex_);
  deadline.wait(lock, queue.changed_, queue.room_, [&] {
    return queue.is_closed_ || std::ssize(queue.batches_) + queue.places_ < queue.capacity_;
  });
  if (queue.is_closed_) fail<EndOfDataError>("the queue is closed, and takes no more batches");
  ++queue.places_;
}

BatchQueue::Place::~Place() {
  const std::scoped_lock lock(queue_.mutex_);
  if (batch_) queue_.batches_.push_back(std::move(*batch_));
  --queue_.places_;
  queue_.changed_.notify_all();
}

BatchQueue::BatchQueue(std::string own_name, std::vector<data::Field> own_fields,
                       std::int64_t capacity)
    : BatchStream(std::move(own_name), std::move(own_fields)),
      capacity_(capacity),
      room_("room in " + name()),
      batch_("a batch from " + name()) {}

std::optional<NamedTensors> BatchQueue::next(const Deadline& deadline) {
  std::unique_lock lock(mutex_);
  deadline.wait(lock, changed_, batch_,
                [&] { return !batches_.empty() || (is_closed_ && places_ == 0); });
  if (batches_.empty()) {
    if (error_) std::rethrow_exception(error_);
    return std::nullopt;
  }
  NamedTensors batch = std::move(batches_.front());
  batches_.pop_front();
  changed_.notify_all();
  return batch;
}

void BatchQueue::put_back(NamedTensors batch) {
  const std::scoped_lock lock(mutex_);
  batches_.push_front(std::move(batch));
  changed_.notify_all();
}

void BatchQueue::close_with(const std::exception_ptr& error) {
  const std::scoped_lock lock(mutex_);
  if (!is_closed_) error_ = error;
  is_closed_ = true;
  changed_.notify_all();
}

std::int64_t BatchQueue::size() const {
  const std::scoped_lock lock(mutex_);
  return std::ssize(batches_);
}

}  // namespace detail

namespace data {

Queue::Queue(std::vector<Field> fields, std::int64_t capacity)
    : Iterator(std::make_shared<BatchQueue>("a queue", std::move(fields), capacity)) {
  kCount.check("capacity", capacity);
}

BatchQueue& Queue::state() const { return dynamic_cast<BatchQueue&>(*stream()); }

void Queue::push(const NamedTensors& batch, const WaitOptions& wait) const {
  NamedTensors copy = state().conformed(batch);
  BatchQueue::Place(state(), Deadline(wait)).fill(std::move(copy));
}

std::int64_t Queue::size() const { return state().size(); }
std::int64_t Queue::capacity() const { return state().capacity(); }

}  // namespace data
}  // namespace covey
