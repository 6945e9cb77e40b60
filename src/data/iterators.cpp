// Iterators that make their batches on the thread that takes them.

#include <algorithm>
#include <utility>

#include "base/bounds.h"
#include "base/fail.h"
#include "base/turns.h"
#include "base/wording.h"
#include "data/batch_stream.h"
#include "data/feed.h"
#include "data/sample_reader.h"

namespace covey::data {
namespace {

class SourceStream final : public BatchStream {
 public:
  SourceStream(const Source& source, const IterateOptions& options)
      : BatchStream("an iterator over " + name_of(source), source.fields()),
        dataset_{source, std::nullopt, options.seed, options.shuffle},
        options_(options) {}

  std::optional<NamedTensors> next(const Deadline& deadline) override {
    const Turn turn(turns_, deadline);
    if (std::ssize(order_) - taken_ < (options_.drop_last ? options_.batch_size : 1)) {
      if (options_.epochs > 0 && epochs_begun_ == options_.epochs) return std::nullopt;
      order_ = dataset_.order(epochs_begun_++);
      taken_ = 0;
    }
    const std::int64_t count = std::min(options_.batch_size, std::ssize(order_) - taken_);
    const std::int64_t first = std::exchange(taken_, taken_ + count);
    return read_samples(dataset_.train, std::span(order_).subspan(first, count));
  }

 private:
  Dataset dataset_;
  IterateOptions options_;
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

Iterator iterate(const Source& source, const IterateOptions& options) {
  kCount.check("batch_size", options.batch_size);
  kCountOrZero.check("epochs", options.epochs);
  if (options.drop_last && options.batch_size > source.size()) {
    fail<ArgumentError>("{}: has {}, so with drop_last there is no batch of {}", name_of(source),
                        count_of(source.size(), "sample"), options.batch_size);
  }
  return Iterator(std::make_shared<SourceStream>(source, options));
}

Iterator generate(std::vector<Field> fields, Generator generator) {
  if (!generator) fail<ArgumentError>("generate needs a function");
  return Iterator(std::make_shared<GeneratedStream>(std::move(fields), std::move(generator)));
}

}  // namespace covey::data
