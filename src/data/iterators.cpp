// Iterators that make their batches on the thread that takes them.

#include <algorithm>
#include <utility>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/turns.h"
#include "base/wording.h"
#include "base/workers.h"
#include "data/batch_stream.h"
#include "data/feed.h"
#include "data/sample_reader.h"

namespace covey::data {
namespace {

class SourceStream final : public BatchStream {
 public:
  SourceStream(const Source& source, std::int64_t size, const BatchOptions& options)
      : BatchStream("an iterator over " + name_of(source), source.fields()),
        dataset_{source, std::nullopt, options.seed, options.shuffle},
        size_(size),
        options_(options),
        pool_(resolve_pool(options.pool, "threads", options.threads)) {}

  std::optional<NamedTensors> next(const Deadline& deadline) override {
    const Turn turn(turns_, deadline);
    if (std::ssize(order_) - taken_ < (options_.drop_last ? size_ : 1)) {
      if (options_.epochs > 0 && epochs_begun_ == options_.epochs) return std::nullopt;
      order_ = dataset_.order(epochs_begun_++);
      taken_ = 0;
    }
    const std::int64_t count = std::min(size_, std::ssize(order_) - taken_);
    const std::int64_t first = std::exchange(taken_, taken_ + count);
    std::vector<Visit> visits;
    for (const std::int64_t index : std::span(order_).subspan(first, count))
      visits.push_back(options_.augment ? dataset_.visit(epochs_begun_ - 1, index) : Visit{index});
    return read_samples(dataset_.train, visits, names_of(fields()), &pool_);
  }

 private:
  Dataset dataset_;
  std::int64_t size_;
  BatchOptions options_;
  Pool pool_;
  Turns turns_{"the iterator"};
  std::int64_t epochs_begun_ = 0;
  std::vector<std::int64_t> order_;
  std::int64_t taken_ = 0;
};

class GeneratedStream final : public BatchStream {
 public:
  GeneratedStream(std::vector<Field> described, Generator generator)
      : BatchStream("a generator", std::move(described)), generator_(std::move(generator)) {}

  std::optional<NamedTensors> next(const Deadline& deadline) override {
    const Turn turn(turns_, deadline);
    if (has_ended_) return std::nullopt;
    const std::optional<NamedTensors> batch = generator_(deadline.stop());
    if (batch) return conformed(*batch);
    // It gave up for this taker, which is not the end for others.
    if (deadline.stop().stop_requested())
      fail<StoppedError>("a stop was requested while waiting for a generator");
    has_ended_ = true;
    return std::nullopt;
  }

 private:
  Generator generator_;
  Turns turns_{"the iterator"};
  bool has_ended_ = false;
};

}  // namespace

Iterator Source::batch(std::int64_t size, const BatchOptions& options) const {
  kCount.check("the batch's size", size);
  kCountOrZero.check("epochs", options.epochs);
  require_known_sizes(*this);
  if (options.drop_last && size > this->size()) {
    fail<ArgumentError>("{}: has {}, so with drop_last there is no batch of {}", name_of(*this),
                        count_of(this->size(), "sample"), size);
  }
  return Iterator(std::make_shared<SourceStream>(*this, size, options));
}

Iterator generate(std::vector<Field> fields, Generator generator) {
  if (!generator) fail<ArgumentError>("generate needs a function");
  return Iterator(std::make_shared<GeneratedStream>(std::move(fields), std::move(generator)));
}

}  // namespace covey::data
