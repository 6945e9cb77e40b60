// Iterators that make their batches on the thread that takes them.

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/fair_mutex.h"
#include "base/random.h"
#include "base/wording.h"
#include "base/workers.h"
#include "data/batch_stream.h"
#include "data/sequences.h"

namespace covey::data {
namespace {

/// Makes the next batch, or nothing at the end.
using Maker =
    std::function<std::optional<NamedTensors>(const BatchStream& stream, const Deadline& deadline)>;

/// Calls its maker for one taker at a time. An error, unless it is that taker's giving up, is kept
/// for all later ones.
class MadeStream final : public BatchStream {
 public:
  MadeStream(std::string own_name, std::vector<Field> own_fields, Maker maker)
      : BatchStream(std::move(own_name), std::move(own_fields)), maker_(std::move(maker)) {}

  std::optional<NamedTensors> next(const Deadline& deadline) override {
    const FairLock in_order(fair_mutex_, deadline);
    if (const std::scoped_lock lock(mutex_); !held_.empty()) {
      NamedTensors batch = std::move(held_.back());
      held_.pop_back();
      return batch;
    }
    if (error_) std::rethrow_exception(error_);
    try {
      std::optional<NamedTensors> batch = maker_ ? maker_(*this, deadline) : std::nullopt;
      if (!batch) maker_ = nullptr;
      return batch;
    } catch (const TimeoutError&) {
      throw;
    } catch (const StoppedError&) {
      throw;
    } catch (const std::exception&) {
      error_ = std::current_exception();
      throw;
    }
  }

  void put_back(NamedTensors batch) override {
    const std::scoped_lock lock(mutex_);
    held_.push_back(std::move(batch));
  }

  void close() override {
    const FairLock lock(fair_mutex_);
    maker_ = nullptr;
  }

 private:
  FairMutex fair_mutex_{"the iterator"};
  Maker maker_;
  std::exception_ptr error_;
  std::mutex mutex_;
  std::vector<NamedTensors> held_;
};

/// A `Maker` of a source's batches.
class Batcher {
 public:
  Batcher(const Source& source, std::int64_t size, const BatchOptions& options)
      : dataset_{source, std::nullopt, options.seed, options.shuffle},
        size_(size),
        options_(options),
        pool_(resolve_pool(options.pool, "threads", options.threads)),
        lengths_(options.by_length ? lengths_of(source, &pool_) : Indices()) {}

  std::optional<NamedTensors> operator()(const BatchStream& stream, const Deadline&) {
    if (order_.size() - taken_ < (options_.drop_last ? size_ : 1)) {
      if (options_.epochs > 0 && epochs_begun_ == options_.epochs) return std::nullopt;
      order_ = dataset_.order(epochs_begun_++, std::move(order_));
      if (options_.by_length) group_by_length();
      taken_ = 0;
    }
    const std::int64_t count = std::min(size_, order_.size() - taken_);
    std::vector<Visit> visits;
    for (const std::int64_t index : order_.slice(taken_, count))
      visits.push_back(options_.augment ? dataset_.visit(epochs_begun_ - 1, index) : Visit{index});
    NamedTensors batch = read_samples(dataset_.train, visits, names_of(stream.fields()), &pool_);
    taken_ += count;
    return batch;
  }

 private:
  /// The samples of a short last batch stay where they are, so that `drop_last` favours no length.
  void group_by_length() {
    Indices batches(order_.size() / size_);
    Indices sorted = order_.slice(0, std::ssize(batches) * size_);
    std::ranges::stable_sort(sorted, {},
                             [&](std::int64_t index) { return padded_length(lengths_[index]); });
    std::iota(batches.begin(), batches.end(), 0);
    if (options_.shuffle)
      shuffle(batches, derive_key(derive_key(options_.seed, "by length"), epochs_begun_));
    for (std::int64_t place = 0; place < std::ssize(sorted); ++place)
      order_.set(place, sorted[batches[place / size_] * size_ + place % size_]);
  }

  Dataset dataset_;
  std::int64_t size_;
  BatchOptions options_;
  Pool pool_;
  Indices lengths_;
  std::int64_t epochs_begun_ = 0;
  IndexList order_;
  std::int64_t taken_ = 0;
};

}  // namespace

Iterator Source::batch(std::int64_t size, const BatchOptions& options) const {
  kCount.check("the batch's size", size);
  kCountOrZero.check("epochs", options.epochs);
  require_batches(*this);
  if (options.by_length && !has_sequences(*this)) {
    fail<ArgumentError>("{}: by_length needs samples that differ in length, but these are {}",
                        name_of(*this), describe_fields(fields()));
  }
  if (options.drop_last && size > this->size()) {
    fail<ArgumentError>("{}: has {}, so with drop_last there is no batch of {}", name_of(*this),
                        count_of(this->size(), "sample"), size);
  }
  return Iterator(std::make_shared<MadeStream>("an iterator over " + name_of(*this), fields(),
                                               Batcher(*this, size, options)));
}

Iterator generate(std::vector<Field> fields, Generator generator) {
  if (!generator) fail<ArgumentError>("generate needs a function");
  const auto make = [call = std::move(generator)](const BatchStream& stream,
                                                  const Deadline& deadline) {
    const std::optional<NamedTensors> batch = call(deadline.stop());
    // It gave up for this taker, which is not the end for others.
    if (!batch && deadline.stop().stop_requested())
      fail<StoppedError>("a stop was requested while waiting for a generator");
    return batch ? std::optional(stream.conformed(*batch)) : std::nullopt;
  };
  return Iterator(std::make_shared<MadeStream>("a generator", std::move(fields), make));
}

Iterator Iterator::map(const MapFunction& function, const std::vector<Field>& fields) const {
  if (!function) fail<ArgumentError>("map needs a function");
  const auto make = [function, from = stream_](const BatchStream& stream,
                                               const Deadline& deadline) {
    const std::optional<NamedTensors> batch = from->next(deadline);
    return batch ? std::optional(stream.conformed(function(*batch))) : std::nullopt;
  };
  return Iterator(std::make_shared<MadeStream>(stream_->name(),
                                               fields.empty() ? this->fields() : fields, make));
}

}  // namespace covey::data
