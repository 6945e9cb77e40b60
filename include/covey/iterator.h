#pragma once

// Streams of batches. They have no names: copies are handles to the same stream, each of whose
// batches goes to one taker, and it is freed with the last handle. Any thread may call them.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "covey/data.h"
#include "covey/device.h"
#include "covey/export.h"
#include "covey/scope.h"
#include "covey/waiting.h"

namespace covey {

namespace detail {
class BatchStream;
class BatchQueue;
}  // namespace detail

namespace data {

/// Gives batches until it ends. A batch has a tensor for each field, all with equally many rows.
class COVEY_API Iterator {
 public:
  /// Sorted by name. Sizes that differ from batch to batch are `kAny`.
  const std::vector<Field>& fields() const;

  /// The next batch, which is the caller's own; or nothing at the end.
  std::optional<NamedTensors> next(const WaitOptions& wait = {}) const;

  /// Each batch passed through `function`, on the thread that takes it. The results have `fields`,
  /// or if there are none, those of this iterator.
  Iterator map(const MapFunction& function, const std::vector<Field>& fields = {}) const;

  /// Ends it for all takers, after any batches that it holds. A queue refuses further batches, a
  /// generator is let go of, and a prefetching thread has ended on return.
  void close() const;

  /// An iterator whose own thread keeps the next `count` of these batches ready. An error reaches
  /// every taker after the batches before it. The last handle stops the thread and waits for it,
  /// and the batches that were ready go with it.
  Iterator prefetch(std::int64_t count) const;

  /// The same, with the batches in `device`'s memory.
  Iterator prefetch_to_device(const Device& device, std::int64_t count) const;

  /// Declares a graph input for each field, named after it within `scope`, for `Session::connect`.
  NamedValues inputs(const Scope& scope) const;

  /// For Covey's own use.
  explicit Iterator(std::shared_ptr<detail::BatchStream> stream);
  const std::shared_ptr<detail::BatchStream>& stream() const { return stream_; }

 private:
  std::shared_ptr<detail::BatchStream> stream_;
};

/// Gives a batch, or nothing at the end. One that may take long should heed `stop`.
using Generator = std::function<std::optional<NamedTensors>(std::stop_token stop)>;

/// Copies of the batches that `generator` makes, converted to the fields' types. It is called by
/// one taker at a time, on that one's thread, so a timeout cannot cut it short unless it is
/// prefetched.
/// What it throws is thrown to every later taker too.
COVEY_API Iterator generate(std::vector<Field> fields, Generator generator);

/// An iterator over what is pushed into it, in that order. It holds `capacity` batches at most.
class COVEY_API Queue : public Iterator {
 public:
  Queue(std::vector<Field> fields, std::int64_t capacity);

  /// Adds a copy of `batch`, converted to the fields' types, once there is room. If the queue is or
  /// gets closed, that is an `EndOfDataError`.
  void push(const NamedTensors& batch, const WaitOptions& wait = {}) const;

  std::int64_t size() const;
  std::int64_t capacity() const;

  /// For Covey's own use.
  detail::BatchQueue& state() const;
};

}  // namespace data
}  // namespace covey
