#include <unistd.h>

#include <atomic>
#include <thread>

#include "base/affinity.h"
#include "base/bounds.h"
#include "base/fail.h"
#include "data/batch_queue.h"

namespace covey::data {
namespace {

/// Returns whether there may be more.
bool fetch_one(BatchStream& from, const Device& device, BatchQueue& to, const Deadline& deadline) {
  BatchQueue::Place place(to, deadline);
  std::optional<NamedTensors> batch = from.next(deadline);
  if (!batch) return false;
  for (auto& [name, tensor] : *batch) tensor = tensor.to(device);
  place.fill(std::move(*batch));
  return true;
}

/// The thread's function. It shares the buffer, and knows nothing of the stream that owns the
/// thread.
void fetch_all(const std::stop_token& stop, const Iterator& from, const Device& device,
               const std::shared_ptr<BatchQueue>& to) {
  run_on(allowed_cores());
  try {
    const Deadline deadline({.stop = stop});
    while (!stop.stop_requested() && fetch_one(*from.stream(), device, *to, deadline)) {
    }
    to->close();
  } catch (...) {
    to->close_with(std::current_exception());
  }
}

class PrefetchedStream final : public BatchStream {
 public:
  PrefetchedStream(const Iterator& from, const Device& device, std::int64_t count)
      : BatchStream(from.stream()->name(), from.fields()),
        buffer_(std::make_shared<BatchQueue>(name(), fields(), count)),
        thread_(new std::jthread(fetch_all, from, device, buffer_)) {}

  ~PrefetchedStream() override { PrefetchedStream::close(); }

  void close() override {
    // After fork there is no thread to join, so it is abandoned, with its share of the buffer.
    if (process_ != getpid()) return;
    buffer_->close();
    const std::unique_ptr<std::jthread> thread(thread_.exchange(nullptr));
    if (thread && thread->get_id() == std::this_thread::get_id()) {
      // The generator itself has done this. Its thread cannot join itself, and ends on return.
      thread->request_stop();
      thread->detach();
    }
  }

  void put_back(NamedTensors batch) override { buffer_->put_back(std::move(batch)); }

  std::optional<NamedTensors> next(const Deadline& deadline) override {
    if (process_ != getpid())
      fail<Error>("a prefetching iterator's thread does not survive fork; make it in the child");
    return buffer_->next(deadline);
  }

 private:
  const pid_t process_ = getpid();
  std::shared_ptr<BatchQueue> buffer_;
  std::atomic<std::jthread*> thread_;  // Owned; atomic because any thread may close.
};

}  // namespace

Iterator Iterator::prefetch(std::int64_t count) const {
  return prefetch_to_device(Device::cpu(), count);
}

Iterator Iterator::prefetch_to_device(const Device& device, std::int64_t count) const {
  kCount.check("count", count);
  return Iterator(std::make_shared<PrefetchedStream>(*this, device, count));
}

}  // namespace covey::data
